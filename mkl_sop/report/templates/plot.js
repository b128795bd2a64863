// What all figures share. They are drawn to the width that they get, so their text keeps its size.
const CHARACTER_WIDTH = 6.3;
const LEGEND_LINE = 17;

// `draw` takes the width, and returns the height and the shapes.
function figureView(name, draw, attributes = {}) {
  const plot = svg("svg", { role: "img", "aria-label": name, ...attributes });
  const tip = html("div", { class: "tip", role: "status" });
  const view = html("figure", {}, plot, tip, saveButtons(name, plot));
  return Object.assign(view, {
    plot,
    redraw(width = view.clientWidth) {
      const [height, ...shapes] = draw(width);
      refill(tip);
      refill(plot, shapes).setAttribute("viewBox", `0 0 ${width} ${height}`);
    },
    // In the figure's own units.
    pointerAt(event) {
      const box = plot.getBoundingClientRect();
      return [event.clientX - box.left, event.clientY - box.top].map((at) => (at * plot.viewBox.baseVal.width) / box.width);
    },
    // Beside this point, and wholly within both the figure's width and the window.
    showTip(x, y, ...content) {
      refill(tip, content).style.left = 0;
      const [box, gap] = [view.getBoundingClientRect(), 14];
      const left = x + gap + tip.offsetWidth <= box.width ? x + gap : x - gap - tip.offsetWidth;
      tip.style.left = `${Math.max(0, left)}px`;
      tip.style.top = `${Math.max(-box.top, Math.min(y + gap, innerHeight - box.top - tip.offsetHeight - 4))}px`;
    },
    // Where it hides nothing of the figure: under it or, if the window ends there, above it.
    showTipOutside(x, ...content) {
      view.showTip(x, view.clientHeight, content);
      const box = view.getBoundingClientRect();
      if (box.bottom + tip.offsetHeight <= innerHeight) tip.style.top = `${box.height}px`;
      else if (box.top >= tip.offsetHeight) tip.style.top = `${-tip.offsetHeight}px`;
    },
    hideTip: () => refill(tip),
  });
}

function drawFigures(within) {
  for (const figure of within.querySelectorAll("figure")) if (figure.clientWidth) figure.redraw?.();
}

function ticks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const values = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) values.push(Number((n * step).toPrecision(10)));
  return values;
}

// Maps values from `low` to `high` onto the places from `start` to `end`.
function scale([low, high], [start, end]) {
  const place = (value) => start + ((value - low) / (high - low)) * (end - start);
  return Object.assign(place, { low, high, start, end, valueAt: (at) => low + ((at - start) / (end - start)) * (high - low) });
}

function padded(values, least) {
  const [low, high] = [-highest(values.map((value) => -value), -Infinity), highest(values, -Infinity)];
  const margin = Math.max(least, 0.03 * (high - low));
  return [low - margin, high + margin];
}

const tickText = (value) => String(value).replace("-", "−");
const axisTitle = (title, attributes) => svg("text", { "text-anchor": "middle", "font-style": title === "m/z" ? "italic" : "normal", ...attributes }, title);

const xAxis = (x, at, title, format = tickText) => [
  svg("path", { class: "axis", d: `M${x.start} ${at}H${x.end}` }),
  ticks(x.low, x.high, Math.max(3, (x.end - x.start) / 80)).map((value) => [
    svg("path", { class: "axis", d: `M${x(value)} ${at}v4` }),
    svg("text", { x: x(value), y: at + 17, "text-anchor": "middle" }, format(value)),
  ]),
  axisTitle(title, { x: (x.start + x.end) / 2, y: at + 33 }),
];

const yAxis = (y, at, title, format = tickText) => [
  svg("path", { class: "axis", d: `M${at} ${y.start}V${y.end}` }),
  ticks(y.low, y.high, Math.max(3, Math.abs(y.end - y.start) / 45)).map((value) => [
    svg("path", { class: "axis", d: `M${at} ${y(value)}h-4` }),
    svg("text", { x: at - 7, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]),
  title && axisTitle(title, { transform: `translate(11 ${(y.start + y.end) / 2}) rotate(-90)` }),
];

// An entry is a symbol drawn around the origin, and its text. Returns the height and the shapes.
function legend(entries, left, width) {
  let [x, y] = [left, 10];
  const shapes = entries.filter(Boolean).map(([symbol, text]) => {
    const room = 32 + CHARACTER_WIDTH * text.length;
    if (x > left && x + room > width) [x, y] = [left, y + LEGEND_LINE];
    const entry = svg("g", { transform: `translate(${x + 7} ${y})` }, symbol, svg("text", { x: 12, y: 4 }, text));
    x += room;
    return entry;
  });
  return [y + 14, svg("g", { class: "legend" }, shapes)];
}

function fitted(text, width) {
  const most = Math.floor(width / CHARACTER_WIDTH);
  return text.length <= most ? text : `${text.slice(0, most - 1)}…`;
}

