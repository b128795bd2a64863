// The whole study at a glance. It shows what the filters leave, and the rest in the background.
// After Okabe and Ito, so that readers with any colour vision can tell them apart.
const CLASS_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288"];
const LEVEL_COLOURS = { 1: "#332288", "2a": "#009e73", 3: "#0072b2", 4: "#e69f00", 5: "#9aa3af" };
const [OTHER_COLOUR, NO_CLASS_COLOUR, HIDDEN_COLOUR] = ["#3d4450", "#b9c0c9", "#e6e9ed"];
const CLASSES_COUNTED = 12;
const CONFIDENT = 0.5;
// Below this m/z, errors are about constant in daltons.
const TOLERANCE_FLOOR_MZ = 200;

const timedFeatures = features.filter((feature) => feature.rt_min !== null && feature.mz);
const commonestFirst = (groups) => descending(groups, ([, members]) => members.length);
const colouredClasses = commonestFirst(groupBy(features, (feature) => feature.broadClass))
  .map(([name]) => name).filter((name) => name !== NO_CLASS).slice(0, CLASS_COLOURS.length);
const classColour = (name) => CLASS_COLOURS[colouredClasses.indexOf(name)] ?? (name === NO_CLASS ? NO_CLASS_COLOUR : OTHER_COLOUR);
const levelName = (level) => `Level ${level}: ${LEVELS[level]}`;

// For each way to colour: its entries in the legend's order, and the label of a feature's entry.
const COLOURINGS = {
  level: [Object.keys(LEVELS).sort().map((level) => [levelName(level), LEVEL_COLOURS[level]]), (feature) => levelName(feature.level)],
  class: [
    [...colouredClasses.map((name) => [name, classColour(name)]), ["Other classes", OTHER_COLOUR], [NO_CLASS, NO_CLASS_COLOUR]],
    ({ broadClass }) => (classColour(broadClass) === OTHER_COLOUR ? "Other classes" : broadClass),
  ],
};

// A series has a label, a colour and features, and the first lies on top. `behind` draws under them all.
function scatterFigure(name, series, { xOf, yOf, xTitle, yTitle, height, behind = () => [] }) {
  const shown = series.filter((own) => own.features.length);
  const all = shown.flatMap((own) => own.features);
  let x, y;
  function nearest(event) {
    const [left, top] = figure.pointerAt(event);
    let [best, least] = [null, 12];
    for (const feature of all) {
      const distance = Math.hypot(x(xOf(feature)) - left, y(yOf(feature)) - top);
      if (distance < least) [best, least] = [feature, distance];
    }
    return best;
  }
  const figure = figureView(name, (width) => {
    const [top, keys] = legend(shown.map((own) => [svg("circle", { r: 4, fill: own.colour }), own.label]), 0, width);
    x = scale(padded(all.map(xOf), 0.1), [52, width - 14]);
    y = scale(padded(all.map(yOf), 0.5), [top + height, top]);
    const radius = all.length > 500 || width < 500 ? 2.6 : 4;
    const dots = [...shown].reverse().map((own) => svg("g", { class: "dots", fill: own.colour }, own.features.map((feature) =>
      svg("circle", { cx: x(xOf(feature)).toFixed(1), cy: y(yOf(feature)).toFixed(1), r: own.isBackground ? 0.7 * radius : radius }))));
    return [top + height + 38, keys, behind(x, y), dots, xAxis(x, y.start, xTitle), yAxis(y, x.start, yTitle)];
  }, {
    class: "scatter",
    onpointermove(event) {
      const feature = nearest(event);
      figure.plot.style.cursor = feature ? "pointer" : "";
      if (!feature) return figure.hideTip();
      figure.showTip(x(xOf(feature)), y(yOf(feature)), html("b", {}, answerOf(feature) || "No answer"), html("br", {}),
        joined(`Feature ${feature.feature_id}`, `m/z ${feature.mz.toFixed(4)}`, feature.adduct, `level ${feature.level}`));
    },
    onpointerleave: () => figure.hideTip(),
    onclick: (event) => nearest(event) && (location.hash = linkTo(nearest(event))),
  });
  return figure;
}

function mapView(listed, colouring, chooseColouring) {
  const [[entries, labelOf], isListed] = [COLOURINGS[colouring], new Set(listed)];
  const groups = groupBy(timedFeatures, (feature) => isListed.has(feature) && labelOf(feature));
  const series = [
    ...entries.map(([label, colour]) => ({ label, colour, features: groups.get(label) ?? [] })),
    { label: "Not in the list", colour: HIDDEN_COLOUR, features: groups.get(false) ?? [], isBackground: true },
  ];
  const options = Object.keys(COLOURINGS).map((name) => html("option", name === colouring ? { selected: "" } : {}, name));
  return section("Features by time and m/z",
    html("label", { class: "choice screen" }, "Colour by", html("select", { id: "colouring", onchange: (event) => chooseColouring(event.target.value) }, options)),
    scatterFigure("the features by time and mass", series, {
      xOf: (feature) => feature.rt_min, yOf: (feature) => feature.mz, xTitle: "Retention time (min)", yTitle: "m/z", height: 330,
    }),
    hint("Click a point to open its feature, or a bar below to filter the list."),
  );
}

// A bar is its label, its colour, its count, and the value that a click gives the filter.
function countsFigure(name, bars, filter) {
  const line = 22;
  return figureView(name, (width) => {
    const labels = Math.min(0.55 * width, 10 + CHARACTER_WIDTH * highest(bars.map(([label]) => label.length)));
    const x = scale([0, highest(bars.map((bar) => bar[2]), 1)], [labels, width - 46]);
    return [line * bars.length + 2, bars.map(([label, colour, count, value], place) =>
      svg("g", { transform: `translate(0 ${line * place})`, onclick: () => value && filter(value) },
        svg("title", {}, label),
        svg("text", { x: labels - 8, y: 15, "text-anchor": "end" }, fitted(label, labels - 8)),
        svg("rect", { x: x.start, y: 3, height: 16, width: Math.max(1, x(count) - x.start), fill: colour }),
        svg("text", { x: x(count) + 5, y: 15 }, whole(count)),
      ))];
  }, { class: "counts", "aria-description": bars.map(([label, , count]) => `${label}, ${count}`).join("; ") });
}

function countsView(listed, noun, setFilter) {
  const levels = [...groupBy(listed, (feature) => feature.level)].sort(([first], [second]) => first.localeCompare(second));
  const groups = groupBy(listed, (feature) => feature.broadClass);
  const classes = commonestFirst(groups).filter(([name]) => name !== NO_CLASS);
  const bars = classes.slice(0, CLASSES_COUNTED).map(([name, members]) => [name, classColour(name), members.length, name]);
  const rest = classes.slice(CLASSES_COUNTED);
  if (rest.length) bars.push([counted(rest.length, "further class", "further classes"), OTHER_COLOUR, sum(rest.map(([, members]) => members.length))]);
  return html("div", { class: "pair" },
    section(`${noun} by level`, countsFigure("the counts by level",
      levels.map(([level, members]) => [`${level}: ${LEVELS[level]}`, LEVEL_COLOURS[level], members.length, level]), (level) => setFilter("level", level))),
    section(`${noun} by class`, bars.length > 0 && countsFigure("the counts by class", bars, (name) => setFilter("class", name)),
      groups.has(NO_CLASS) && quiet(`Without a credible class: ${whole(groups.get(NO_CLASS).length)}.`)),
  );
}

// The band is drawn only for a single run, as each has its own.
function massErrorsFigure() {
  const isConfident = (feature) => (feature.first_confidence_close ?? feature.first_confidence) >= CONFIDENT;
  const groups = groupBy(features.filter((feature) => feature.first_ppm_error !== null && feature.mz), isConfident);
  const errors = data.precursor_errors.length === 1 && data.precursor_errors[0];
  function behind(x, y) {
    const steps = Array.from({ length: 41 }, (_, step) => x.low + (step * (x.high - x.low)) / 40);
    const edge = (spreads) => steps.map((mz) => {
      const error = (errors.offset + spreads * errors.spread) * Math.max(1, TOLERANCE_FLOOR_MZ / mz);
      return `${x(mz)} ${y(Math.max(y.low, Math.min(y.high, error)))}`;
    });
    return errors && svg("path", { class: "band", d: `M${[...edge(2), ...edge(-2).reverse()].join("L")}z` });
  }
  return groups.size > 0 && [
    scatterFigure("the mass errors", [
      { label: "Confident first hits", colour: LEVEL_COLOURS[3], features: groups.get(true) ?? [] },
      { label: "Other first hits", colour: NO_CLASS_COLOUR, features: groups.get(false) ?? [], isBackground: true },
    ], { xOf: (feature) => feature.mz, yOf: (feature) => feature.first_ppm_error, xTitle: "m/z", yTitle: "Precursor error (ppm)", height: 200, behind }),
    errors && quiet("The band is the offset ± twice the spread."),
  ];
}

