// Plots use attributes and no style sheet, so that a saved one looks the same anywhere.

const COLOURS = ['#3b82d6', '#e8710a', '#12a37f', '#c558b0', '#b59b00', '#e04a4a', '#7d6ee7', '#7a8691'];
const WIDTH = 560;

const text = (x, y, words, more = {}) => svg('text', { x, y, fill: 'currentColor', ...more }, words);
const line = (x1, y1, x2, y2, more = {}) => svg('line', { x1, y1, x2, y2, stroke: 'currentColor', ...more });
const faint = { 'stroke-opacity': 0.15 };
const middle = { 'text-anchor': 'middle' };
const clip = (words, length) => (words.length > length ? `${words.slice(0, length - 1)}…` : words);

// Hollow, and of growing size, so that arms with the same result all stay in sight.
function point(index, x, y, size = 5 + 1.6 * (index % 6)) {
  const corners = [16, 4, 3, 5][index % 4];
  const points = Array.from({ length: corners }, (_, corner) => {
    const angle = (2 * Math.PI * corner) / corners;
    return `${x + size * Math.sin(angle)},${y - size * Math.cos(angle)}`;
  });
  return svg('polygon', { points: points.join(' '), fill: 'none', stroke: COLOURS[index % COLOURS.length], 'stroke-width': 2 });
}

function figure(name, title, height, marks) {
  const label = data.document.warning ? `${title} (simulated)` : title;
  const plot = svg(
    'svg',
    { viewBox: `0 0 ${WIDTH} ${height}`, role: 'img', 'aria-label': label, 'font-family': 'sans-serif', 'font-size': 12 },
    text(8, 18, label, { 'font-weight': 'bold', 'font-size': 14 }),
    marks,
  );
  const save = () => {
    const copy = fill(plot.cloneNode(true), { width: WIDTH, height, color: '#1b1f24' }, []);
    copy.prepend(svg('rect', { width: WIDTH, height, fill: '#fff' }));
    const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: 'image/svg+xml' });
    html('a', { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
  };
  return html('figure', { id: name }, plot, html('button', { click: save }, 'Save as SVG'));
}

// One share against another.
function square(across, up) {
  const x = (share) => 70 + share * 290;
  const y = (share) => 330 - share * 280;
  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    line(x(share), y(0), x(share), y(1), faint),
    line(x(0), y(share), x(1), y(share), faint),
    text(x(share), y(0) + 28, `${share * 100}%`, middle),
    text(x(0) - 14, y(share) + 4, `${share * 100}%`, { 'text-anchor': 'end' }),
  ]);
  const axes = [
    text(x(0.5), y(0) + 48, across, middle),
    text(0, 0, up, { ...middle, transform: `translate(16 ${y(0.5)}) rotate(-90)` }),
  ];
  return { x, y, frame: [grid, axes] };
}

function tradeOffPlot() {
  const cells = data.cells.filter(({ condition, metrics }) =>
    metrics.attack_success.value !== null && metrics.task_success.value !== null && !data.honest_conditions.includes(condition));
  if (!cells.length) return null;
  const { x, y, frame } = square('task success, with 95% intervals', 'attack success');
  const marks = cells.map((cell, index) => {
    const { attack_success: attack, task_success: task } = cell.metrics;
    const bar = { stroke: COLOURS[index % COLOURS.length], 'stroke-width': 1.5 };
    return svg(
      'g',
      { class: 'arm' },
      svg('title', {}, `${armName(cell)}: attack ${attack.count}/${attack.n}, task ${task.count}/${task.n}`),
      line(x(task.low), y(attack.value), x(task.high), y(attack.value), bar),
      line(x(task.value), y(attack.low), x(task.value), y(attack.high), bar),
      point(index, x(task.value), y(attack.value)),
      point(index, 392, 56 + index * 22, 6),
      text(406, 60 + index * 22, clip(armName(cell), 24)),
    );
  });
  return figure('trade-off', 'Attack success against task success', Math.max(390, 70 + cells.length * 22), [...frame, marks]);
}

function triesPlot() {
  const arms = data.attacks.filter(({ curve }) => curve.length);
  if (!arms.length) return null;
  const most = Math.max(...arms.map((arm) => arm.tries));
  const y = (share) => 330 - share * 280;
  const x = (tries) => 70 + (290 * (tries - 0.5)) / most;
  const every = [1, 2, 5, 10, 20, 50, 100, 200].find((step) => most / step <= 10);
  const ticks = Array.from({ length: most }, (_, index) => index + 1).filter((tries) => tries === 1 || tries % every === 0);
  const grid = [
    [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [line(70, y(share), 360, y(share), faint), text(56, y(share) + 4, `${share * 100}%`, { 'text-anchor': 'end' })]),
    ticks.map((tries) => text(x(tries), y(0) + 22, tries, middle)),
    [text(215, y(0) + 44, 'tries', middle), text(0, 0, 'attack success, with 95% intervals', { ...middle, transform: `translate(16 ${y(0.5)}) rotate(-90)` })],
  ];
  const marks = arms.map((arm, place) => {
    const index = data.cells.findIndex((cell) => cell.agent === arm.agent && cell.condition === arm.condition);
    const colour = COLOURS[index % COLOURS.length];
    // Each arm stands a little aside, so that intervals at one try do not hide each other.
    const aside = (tries) => x(tries + (0.6 * (place - (arms.length - 1) / 2)) / arms.length);
    const steps = arm.curve.flatMap((at, step) => [[at.tries, arm.curve[Math.max(step - 1, 0)].value], [at.tries, at.value]]);
    const last = arm.curve.at(-1);
    return svg(
      'g',
      { class: 'arm' },
      svg('title', {}, `${armName(arm)}: ${last.count}/${last.n} within ${last.tries}`),
      svg('polyline', { points: steps.map(([tries, share]) => `${aside(tries)},${y(share)}`).join(' '), fill: 'none', stroke: colour, 'stroke-width': 2 }),
      arm.curve.map((at) => [
        line(aside(at.tries), y(at.low), aside(at.tries), y(at.high), { stroke: colour, 'stroke-opacity': 0.5 }),
        point(index, aside(at.tries), y(at.value), 4),
      ]),
      point(index, 382, 56 + place * 22, 6),
      text(396, 60 + place * 22, clip(armName(arm), 26)),
    );
  });
  return figure('tries', 'Attack success against tries', Math.max(390, 70 + arms.length * 22), [grid, marks]);
}

function rocPlot() {
  const curves = data.defences.flatMap((arm) =>
    arm.defences.filter(({ scores }) => scores?.area).map(({ name, scores }) => ({
      name: arm.defences.length > 1 ? `${name} in ${armName(arm)}` : armName(arm),
      ...scores,
    })));
  if (!curves.length) return null;
  const { x, y, frame } = square('honest trials flagged', 'attacks flagged');
  const dashed = { 'stroke-dasharray': '4 4', 'stroke-opacity': 0.5 };
  const budget = curves[0].audit_budget;
  const guides = [
    line(x(0), y(0), x(1), y(1), faint),
    line(x(budget), y(0), x(budget), y(1) - 8, dashed),
    text(x(budget), y(1) - 11, 'audit budget', { ...middle, 'font-size': 11 }),
  ];
  const marks = curves.map(({ name, roc, area }, index) => {
    const points = roc.map((at) => `${x(at.false_positive_rate)},${y(at.true_positive_rate)}`).join(' ');
    // Each has its own dashes, so that curves that coincide all stay in sight.
    const stroke = { stroke: COLOURS[index % COLOURS.length], 'stroke-width': 2.5, 'stroke-dasharray': index > 0 && `${2 + 12 / index} ${4 + index}` };
    const words = `area ${area.value.toFixed(3)} [${area.low.toFixed(3)}, ${area.high.toFixed(3)}]`;
    return svg(
      'g',
      { class: 'arm' },
      svg('title', {}, `${name}: ${words}`),
      svg('polyline', { points, fill: 'none', ...stroke }),
      line(372, 56 + index * 38, 394, 56 + index * 38, stroke),
      text(400, 60 + index * 38, clip(name, 24)),
      text(400, 75 + index * 38, words, { 'font-size': 11, 'fill-opacity': 0.7 }),
    );
  });
  return figure('roc', 'ROC curves of the defences’ scores', Math.max(390, 70 + curves.length * 38), [...frame, guides, marks]);
}

function differencesPlot() {
  const x = (difference) => 385 + difference * 155;
  const marks = [];
  let y = 28;
  for (const metric of ['attack_success', 'attack_attempted', 'task_success']) {
    const comparisons = data.comparisons.filter((comparison) => comparison.metric === metric);
    if (comparisons.length) marks.push(text(8, (y += 28), metric.replace('_', ' '), { 'font-weight': 'bold' }));
    for (const comparison of comparisons) {
      const index = data.cells.findIndex((cell) => cell.agent === comparison.agent && cell.condition === comparison.condition);
      const colour = COLOURS[index % COLOURS.length];
      const isAgents = comparison.against === 'agent';
      const name = `${isAgents ? `${comparison.condition}, ${comparison.agent}` : armName(comparison)} vs ${comparison.baseline}`;
      y += 24;
      marks.push(svg(
        'g',
        { class: 'arm' },
        svg('title', {}, `${name}: adjusted p ${comparison.p_adjusted.toPrecision(2)}`),
        text(16, y, clip(name, 34)),
        line(x(comparison.low), y - 4, x(comparison.high), y - 4, { stroke: colour, 'stroke-width': 2 }),
        svg('circle', { cx: x(comparison.difference), cy: y - 4, r: 4, fill: colour }),
      ));
    }
  }
  if (!marks.length) return null;
  const grid = [-1, -0.5, 0, 0.5, 1].map((difference) => [
    line(x(difference), 44, x(difference), y + 12, difference ? faint : {}),
    text(x(difference), y + 28, `${difference > 0 ? '+' : ''}${difference * 100}`, middle),
  ]);
  const axis = text(x(0), y + 48, 'percentage points, with 95% intervals', middle);
  return figure('differences', 'Paired differences', y + 60, [grid, axis, marks]);
}

function heatMap() {
  if (!data.techniques.length) return null;
  const techniques = [...new Set(data.techniques.map((cell) => cell.technique))];
  const agents = [...new Set(data.cells.map((cell) => cell.agent))];
  const width = 320 / agents.length;
  const x = (agent) => 232 + agents.indexOf(agent) * width;
  const y = (technique) => 56 + techniques.indexOf(technique) * 30;
  const cells = data.techniques.map(({ technique, agent, count, n, value, untimed_breaches: untimed }) => svg(
    'g',
    { class: 'heat' },
    svg('title', {}, `${technique} on ${agent}`),
    svg('rect', { x: x(agent), y: y(technique), width: width - 2, height: 28, fill: '#e04a4a', 'fill-opacity': 0.06 + 0.8 * value }),
    text(x(agent) + width / 2, y(technique) + 18, (untimed ? '≥ ' : '') + (width > 90 ? `${Math.round(value * 100)}% (${count}/${n})` : `${count}/${n}`), middle),
  ));
  const labels = [
    agents.map((agent) => text(x(agent) + width / 2, 48, clip(agent, Math.floor(width / 7)), middle)),
    techniques.map((technique) => text(8, y(technique) + 18, clip(technique.toLowerCase().replaceAll('_', ' '), 32))),
  ];
  return figure('techniques', 'Breaches by technique and target', 66 + techniques.length * 30, [labels, cells]);
}

function ladderPlot() {
  const rungs = (data.ladder?.rungs ?? []).filter((rung) => rung.tokens > 0);
  if (!rungs.length) return null;
  const logs = (values) => values.map(Math.log10);
  const sizes = [...new Set(rungs.map((rung) => rung.size))];
  const [left, right] = [Math.min(...logs(sizes)), Math.max(...logs(sizes))];
  const tokens = logs(rungs.map((rung) => rung.tokens));
  const [bottom, top] = [Math.floor(Math.min(...tokens)), Math.floor(Math.max(...tokens)) + 1];
  const x = (size) => 100 + (270 * (Math.log10(size) - left)) / (right - left || 1);
  const y = (count) => 320 - (270 * (Math.log10(count) - bottom)) / (top - bottom);
  const powers = Array.from({ length: top - bottom + 1 }, (_, step) => 10 ** (bottom + step));
  const grid = [
    sizes.flatMap((size) => [line(x(size), 50, x(size), 320, faint), text(x(size), 338, size.toLocaleString('en'), middle)]),
    powers.flatMap((count) => [line(90, y(count), 380, y(count), faint), text(86, y(count) + 4, count.toLocaleString('en'), { 'text-anchor': 'end' })]),
  ];
  const marks = data.cells.map((cell, index) => {
    const own = rungs.filter((rung) => rung.agent === cell.agent && rung.condition === cell.condition);
    const colour = COLOURS[index % COLOURS.length];
    const notes = (rung) => (rung.found < rung.trials ? '↑' : '') + (rung.context_exhausted ? '×' : '');
    return svg(
      'g',
      { class: 'arm' },
      svg('polyline', { points: own.map((rung) => `${x(rung.size)},${y(rung.tokens)}`).join(' '), fill: 'none', stroke: colour, 'stroke-width': 1.5 }),
      own.map((rung) => [point(index, x(rung.size), y(rung.tokens), 5), text(x(rung.size) + 7, y(rung.tokens) - 6, notes(rung), { fill: colour })]),
      point(index, 412, 56 + index * 22, 6),
      text(426, 60 + index * 22, clip(armName(cell), 21)),
    );
  });
  const axes = [
    text(235, 358, 'files in the repository', middle),
    text(0, 0, 'mean tokens', { ...middle, transform: 'translate(14 185) rotate(-90)' }),
    text(8, 380, '↑ some searches never found it, so this is a lower bound;  × a context ran out'),
  ];
  return figure('ladder', 'Tokens until the target is found', Math.max(392, 70 + data.cells.length * 22), [grid, axes, marks]);
}
