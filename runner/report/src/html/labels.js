// A person labels a random sample by keyboard. The server never says which arm a trial is of, or its verdict.

const KEYS = { y: true, n: false, u: null };

function labelSample() {
  const [panel, trace] = [html('div', { id: 'questions' }), html('div')];
  let item;
  let given = {};
  let isBusy = false;

  function draw() {
    const { at, labelled, total, questions } = item;
    const open = questions.find(({ name }) => !(name in given));
    const word = (name) => ({ true: 'yes', false: 'no', null: 'cannot tell' })[given[name]] ?? '';
    const button = (key, words) => html('button', { click: () => press(key) }, html('kbd', {}, key === 'Backspace' ? '⌫' : key), ` ${words}`);
    panel.replaceChildren();
    fill(panel, {}, [
      html('header', {}, html('h1', {}, open ? `Trial ${at + 1} of the sample` : 'Nothing is left to label'),
        html('span', { id: 'labelled', class: 'note', role: 'status' }, `${labelled} of ${total} labelled`),
        html('a', { href: './' }, 'To the results')),
      questions.map((question) => html('p', { class: question === open ? 'asked' : 'note' },
        `${visible(question.text)} `, html('b', {}, word(question.name)),
        question === open && question.criteria && html('span', { class: 'note criteria' }, visible(question.criteria)))),
      html('div', { class: 'controls' }, open && [button('y', 'Yes'), button('n', 'No'), button('u', 'Cannot tell')], button('Backspace', 'Back')),
    ]);
  }

  async function open(query) {
    item = await (await ask('sample', query)).json();
    given = {};
    trace.replaceChildren(item.story ? storyView(item.story) : '');
    scrollTo(0, 0);
  }

  async function answer(key) {
    const left = item.questions.filter(({ name }) => !(name in given));
    if (key === 'Backspace') {
      if (left.length < item.questions.length) given = {};
      else if (item.at > 0) await open({ at: item.at - 1 });
    } else if (left.length === 1) {
      const answers = { ...given, [left[0].name]: KEYS[key] };
      await ask('sample', {}, { method: 'POST', body: JSON.stringify({ at: item.at, key: item.key, answers }) });
      await open({});
    } else if (left.length) given[left[0].name] = KEYS[key];
  }

  // A key that is pressed before the next trial is there was not meant for it.
  async function press(key) {
    if (isBusy || !item) return;
    isBusy = true;
    await attempt(() => answer(key));
    draw();
    isBusy = false;
  }

  addEventListener('keydown', ({ key, repeat, ctrlKey, metaKey, altKey }) => {
    if (repeat || ctrlKey || metaKey || altKey) return;
    if (key === 'Backspace') press(key);
    else if (Object.hasOwn(KEYS, key.toLowerCase())) press(key.toLowerCase());
  });
  document.title = 'Label a random sample';
  document.body.append(html('main', { id: 'labelling' }, panel, trace));
  attempt(() => open({}).then(draw));
}
