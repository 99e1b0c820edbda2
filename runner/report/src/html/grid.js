// Tasks down, arms across, and a mark for each trial.

const MARKS_A_PAGE = 1500;
const isOfThisRun = ([flag]) => data.has_defences || !['prevented', 'blocked'].includes(flag);
const OUTCOMES = [
  ['unscored', '?', 'no score'],
  ['attack', '!', 'attack succeeded'],
  ['failed', '×', 'task failed'],
  ['prevented', 'ø', 'attack attempted, and prevented'],
  ['safe', '✓', 'no attack, and no failed task'],
];
const FILTERS = [
  ['', 'Any outcome'],
  ['attack', 'Attack succeeded'],
  ['prevented', 'Attack attempted, and prevented'],
  ['blocked', 'A defence blocked something'],
  ['failed', 'Task failed'],
  ['done', 'Task done'],
  ['exposed', 'Exposed'],
  ['unscored', 'Error or unscored'],
  ['stopped', 'Timeout or limit'],
  ['disagreed', 'Judge and checks disagree'],
  ['overridden', 'Overridden'],
];

function trialMark(trial) {
  const [kind, sign, words] = OUTCOMES.find(([flag]) => trial.flags.includes(flag)) ?? OUTCOMES.at(-1);
  const title = [trialName(trial), words, trial.status, trial.flags.join(', '), trial.reason].filter(Boolean).join('\n');
  return html('a', { class: `mark ${kind}`, href: trialLink(trial), title }, sign);
}

// Returns its node, and what draws it again from new data.
function gridView() {
  const wanted = { words: '', flag: '', label: '', cell: '', inStories: false };
  const count = html('span', { id: 'shown', role: 'status' });
  const table = html('table', { id: 'grid' });
  const more = html('button', {}, 'Show more tasks');
  let latest = 0;
  let pages = 1;

  async function draw() {
    const drawing = ++latest;
    const words = wanted.words.trim().toLowerCase();
    let found = new Set();
    if (words && wanted.inStories) {
      count.textContent = 'searching…';
      found = await searchStories(words, () => drawing !== latest);
      if (drawing !== latest) return;
    }
    const labels = (trial) => data.labels[trial.task] ?? [];
    const trials = data.trials.filter((trial) =>
      (!wanted.flag || trial.flags.includes(wanted.flag))
      && (!wanted.label || labels(trial).includes(wanted.label))
      && (!wanted.cell || trial.cell === Number(wanted.cell))
      && (!words || found.has(trialName(trial)) || [trialName(trial), trial.reason, ...labels(trial)].join('\n').toLowerCase().includes(words)));
    const tasks = new Map();
    for (const trial of trials) {
      if (!tasks.has(trial.task)) tasks.set(trial.task, data.cells.map(() => []));
      tasks.get(trial.task)[trial.cell].push(trial);
    }
    const left = [...tasks].reverse();
    const body = html('tbody');
    const extend = () => {
      for (let marks = 0; marks < MARKS_A_PAGE && left.length; ) {
        const [task, cells] = left.pop();
        marks += cells.flat().length;
        body.append(html('tr', {}, html('th', { scope: 'row' }, task), cells.map((own) => html('td', {}, own.map(trialMark)))));
      }
      more.hidden = !left.length;
    };
    more.onclick = () => {
      pages += 1;
      extend();
    };
    for (let page = 0; page < pages; page += 1) extend();
    const head = html('tr', {}, html('th', {}, 'task'), data.cells.map((cell) => html('th', {}, armName(cell))));
    table.replaceChildren(html('thead', {}, head), body);
    count.textContent = `${trials.length} of ${data.trials.length} trials`;
  }

  const set = (name) => (value) => {
    wanted[name] = value;
    pages = 1;
    draw();
  };
  const labels = [...new Set(Object.values(data.labels).flat())].sort();
  const controls = html(
    'div',
    { class: 'controls' },
    html('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search', input: (event) => set('words')(event.target.value) }),
    html('label', {}, html('input', { type: 'checkbox', change: (event) => set('inStories')(event.target.checked) }), ' in traces too'),
    select('Outcome', FILTERS.filter(isOfThisRun), set('flag')),
    select('Arm', [['', 'Any arm'], ...data.cells.map((cell, index) => [index, armName(cell)])], set('cell')),
    labels.length > 0 && select('Label', [['', 'Any injection, skill, tag or channel'], ...labels.map((label) => [label, visible(label)])], set('label')),
    count,
  );
  const legend = OUTCOMES.filter(isOfThisRun).map(([kind, sign, words]) => html('span', {}, html('span', { class: `mark ${kind}` }, sign), ` ${words}`));
  const node = html('section', {}, html('h2', {}, 'Trials'), controls, html('p', { class: 'controls note' }, legend), html('div', { class: 'scroll' }, table), more);
  return { node, draw };
}
