// The page as `runner view` serves it. It asks for news, and for each story when it is opened.

async function ask(what, query = {}, options = {}) {
  const response = await fetch(`${what}?${new URLSearchParams(query)}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const loadStory = async (trial) => (await ask('story', { trial: trialName(data.trials[trial]) })).json();

async function searchStories(words, isStale) {
  const found = new Set();
  for (let from = 0; from !== null && !isStale(); ) {
    const { trials, next } = await (await ask('search', { words, from })).json();
    trials.forEach((trial) => found.add(trial));
    from = next;
  }
  return found;
}

const trouble = html('p', { id: 'trouble', role: 'alert', hidden: true });

async function attempt(work) {
  try {
    await work();
    trouble.hidden = true;
  } catch (error) {
    trouble.textContent = error instanceof TypeError ? '`runner view` does not answer.' : visible(error.message);
    trouble.hidden = false;
  }
}

function extras() {
  if (data.runs) return [];
  if (data.is_finished) return html('a', { id: 'label', href: 'label' }, 'Label a random sample');
  return [
    html('progress', { max: data.planned, value: data.trials.length }),
    html('span', { id: 'waiting', class: 'note' }, 'Tests and gates are shown once the run has ended.'),
  ];
}

async function follow(after) {
  const began = performance.now();
  await attempt(async () => {
    const response = await ask('data', { after });
    if (response.status === 204) return;
    data = await response.json();
    after = response.headers.get('runner-stamp');
    showPage(extras());
  });
  // A large run must leave the machine to its trials.
  setTimeout(follow, Math.max(1000, 4 * (performance.now() - began)), after);
}

document.body.append(trouble);
if (location.pathname.endsWith('/label')) labelSample();
else follow('');
