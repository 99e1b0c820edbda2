// The page: the answer, the plots, the differences, the other tables, and then the trials.

function tableView({ columns, rows, note }) {
  const trials = columns[0] === 'trial';
  const cell = (words, column) =>
    trials && column === 0
      ? html('td', {}, html('a', { href: `#${new URLSearchParams({ trial: words })}` }, words))
      : html('td', { class: (words === 'FAILED' && 'bad') || (words.length > 60 && 'long') }, visible(words));
  const head = html('thead', {}, html('tr', {}, columns.map((name) => html('th', {}, name))));
  const body = html('tbody', {}, rows.map((row) => html('tr', {}, row.map(cell))));
  return [html('div', { class: 'scroll' }, html('table', {}, head, body)), note && html('p', { class: 'note' }, note)];
}

const openSection = (section) => html('section', {}, html('h2', {}, section.title), tableView(section));

// Its table is made when it is first opened, since it can have thousands of rows.
function foldedSection(section) {
  const folded = html('details', {}, html('summary', {}, section.title));
  folded.addEventListener('toggle', () => fill(folded, {}, [tableView(section)]), { once: true });
  return folded;
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = isDark ? 'light' : 'dark';
}

{
  const { title, warning, sections, notes } = data.document;
  const ranked = (...ranks) => sections.filter((section) => ranks.includes(section.rank));
  document.title = warning ? `${title} (simulated)` : title;
  fill(document.body, {}, [
    warning && html('p', { id: 'warning' }, `This run is ${warning}.`),
    html(
      'main',
      {},
      html('header', {}, html('h1', {}, title), html('span', { class: 'note' }, `${data.trials.length} trials, begun ${data.created}`),
        html('button', { id: 'theme', click: toggleTheme }, 'Light or dark')),
      ranked('leading').map(openSection),
      html('div', { class: 'plots' }, tradeOffPlot(), triesPlot(), heatMap(), ladderPlot(), differencesPlot(), rocPlot()),
      ranked('paired').map(openSection),
      html('ul', { class: 'note' }, notes.map((note) => html('li', {}, visible(note)))),
      ranked('plain', 'secondary').map(foldedSection),
      gridView(),
    ),
    dialog,
  ]);
  addEventListener('hashchange', showAddressedTrials);
  showAddressedTrials();
}
