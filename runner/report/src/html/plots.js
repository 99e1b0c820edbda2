// The plots come as trees of elements. A run may be anyone's, so only those that a plot has are made.

const SHAPES = ['svg', 'g', 'title', 'polyline', 'polygon', 'text'];
const LOOKS = /^(viewBox|role|aria-label|class|points|transform|text-anchor|(fill|stroke|font)(-[a-z]+)?)$/;

function shape({ tag, attributes, text, children = [] }) {
  const looks = Object.fromEntries(attributes.filter(([name]) => LOOKS.test(name)));
  return SHAPES.includes(tag) && svg(tag, looks, text, children.map(shape));
}

function figureView([name, drawing]) {
  const plot = shape(drawing);
  const save = () => {
    const { width, height } = plot.viewBox.baseVal;
    const copy = fill(plot.cloneNode(true), { width, height, color: '#000' }, []);
    copy.prepend(svg('rect', { width, height, fill: '#fff' }));
    const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: 'image/svg+xml' });
    html('a', { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
  };
  return html('figure', { id: name }, plot, html('button', { click: save }, 'Save as SVG'));
}
