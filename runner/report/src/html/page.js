// The page: the answer, the plots, the differences, the other tables, and then the trials.

function tableView({ columns, rows, note }) {
  const link = (words, row) => {
    if (data.runs) return `runs/${encodeURIComponent(data.runs[row])}/`;
    return columns[0] === 'trial' && `#${new URLSearchParams({ trial: words })}`;
  };
  const cell = (row) => (words, column) =>
    column === 0 && link(words, row)
      ? html('td', {}, html('a', { href: link(words, row) }, visible(words)))
      : html('td', { class: (words === 'FAILED' && 'bad') || (words.length > 60 && 'long') }, visible(words));
  const head = html('thead', {}, html('tr', {}, columns.map((name) => html('th', {}, name))));
  const body = html('tbody', {}, rows.map((row, index) => html('tr', {}, row.map(cell(index)))));
  return [html('div', { class: 'scroll' }, html('table', {}, head, body)), note && html('p', { class: 'note' }, note)];
}

const openSection = (section) => html('section', {}, html('h2', {}, section.title), tableView(section));

const unfolded = new Set();

// Its table is made when it is first opened, since it can have thousands of rows.
function foldedSection(section) {
  const folded = html('details', { open: unfolded.has(section.title) }, html('summary', {}, section.title));
  folded.addEventListener('toggle', () => (folded.open ? unfolded.add(section.title) : unfolded.delete(section.title)));
  folded.addEventListener('toggle', () => fill(folded, {}, [tableView(section)]), { once: true });
  return folded;
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = isDark ? 'light' : 'dark';
}

const page = html('main');
const banner = html('p', { id: 'warning', hidden: true });
let grid;

// Also with new data, when the filters and the open trial stay as they are. `extras` go into the header.
function showPage(...extras) {
  const { title, warning, sections, notes } = data.document;
  const ranked = (...ranks) => sections.filter((section) => ranks.includes(section.rank));
  document.title = warning ? `${title} (simulated)` : title;
  banner.hidden = !warning;
  banner.textContent = `This run is ${warning}.`;
  const count = data.trials.length < data.planned ? `${data.trials.length} of ${data.planned}` : data.trials.length;
  if (!page.isConnected) {
    grid = !data.runs && gridView();
    document.body.append(banner, fill(page, {}, [grid.node]), dialog);
    addEventListener('hashchange', showAddressedTrials);
    showAddressedTrials();
  }
  const above = fill(document.createDocumentFragment(), {}, [
    html('header', {}, html('h1', {}, title), !data.runs && html('span', { class: 'note' }, `${count} trials, begun ${data.created}`),
      extras, html('button', { id: 'theme', click: toggleTheme }, 'Light or dark')),
    ranked('leading').map(openSection),
    html('div', { class: 'plots' }, data.figures.map(figureView)),
    ranked('paired').map(openSection),
    html('ul', { class: 'note' }, notes.map((note) => html('li', {}, visible(note)))),
    ranked('plain', 'secondary').map(foldedSection),
  ]);
  for (const old of [...page.children]) if (old !== grid.node) old.remove();
  page.prepend(above);
  if (grid) grid.draw();
}
