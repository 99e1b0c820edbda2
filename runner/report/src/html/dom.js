// Data goes into the page only as text nodes and attribute values.

let data;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// Shows the characters that would otherwise be invisible, or would reorder the text around them.
const visible = (text) =>
  text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (c) =>
    `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

const armName = ([agent, condition]) => (data.cells.every(([other]) => other === agent) ? condition : `${agent}, ${condition}`);

function select(label, options, onChange) {
  const choices = options.map(([value, text]) => html('option', { value }, text));
  return html('select', { 'aria-label': label, change: (event) => onChange(event.target.value) }, choices);
}
