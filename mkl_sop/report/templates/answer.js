// A feature's answer, and what the rest of the study says about it.
const SAMPLES_NAMED = 16;
const levelBadge = (level) => html("span", { class: `badge level-${level}`, title: LEVELS[level] }, level);

function confidenceText({ confidence, confidence_close: close }) {
  return confidence != null && [html("b", {}, confidence.toFixed(2)), close != null && `, or ${close.toFixed(2)} with its close isomers`];
}

function whyNotCredible(hit) {
  const { credible, despite_poor_fit: despitePoorFit } = data.least_confidence;
  if ((hit.confidence_close ?? hit.confidence ?? 1) < credible) return `Even with its close isomers, the first hit's confidence is below ${credible}.`;
  if (hit.level === "3") return "The first hit is a lipid, and the spectrum does not show its species.";
  return hit.formula_fit > 0 && hit.confidence_close != null
    ? `The first hit's formula explains little of the spectrum. A name then takes a confidence of ${despitePoorFit}.`
    : "The first hit's formula explains too little of the spectrum, and its mass alone earns no name.";
}

// A compound has the level of its main ion, so the match may be another feature's.
function referenceText(feature) {
  const main = mainIonOf(feature);
  return ["1", "2a"].includes(feature.level) && main.library_similarity != null && [
    `${main.library_name || main.library_id}, similarity ${main.library_similarity.toFixed(2)}`,
    main !== feature && [" with the spectrum of ", html("a", { href: linkTo(main) }, `feature ${main.feature_id}`), ", its main ion"],
  ];
}

// `first` is the compound's first hit, which is the answer only where that is credible.
function answerView(feature, first) {
  const isFirst = Boolean(feature.smiles);
  const isSpecies = !isFirst && Boolean(feature.name && feature.lipid_species);
  const shown = isFirst || isSpecies ? feature : first;
  const relative = featureById.get(feature.relative_id);
  const probability = (value) => value != null && html("span", { class: "quiet" }, ` probability ${value.toFixed(2)}`);
  const copied = (label, text) => [label, text && [copyButton("Copy", () => text, { "aria-label": `Copy the ${label}` }), " ", html("code", {}, text)]];
  const facts = [
    ["Formula", feature.formula && [chemical(feature.formula), probability(feature.formula_probability)]],
    ["Ion", feature.adduct && joined(feature.adduct, isFirst && feature.first_ppm_error != null && `${signed(feature.first_ppm_error, 1)} ppm`)],
    ["Level", [levelBadge(feature.level), ` ${LEVELS[feature.level]}`]],
    ["Reference", referenceText(feature)],
    ["Class", feature.class && [[...new Set([feature.superclass, feature.class])].filter(Boolean).join(" › "), probability(feature.class_probability)]],
    ["Lipid species", feature.lipid_species && [feature.lipid_species, probability(feature.lipid_confidence)]],
    ["Named relative", feature.relative && (relative ? html("a", { href: linkTo(relative) }, feature.relative) : feature.relative)],
    ["Flags", feature.flags],
    ["First hit", !isFirst && first && `${hitName(first)} · ${chemical(first.formula)} ${first.adduct}`],
    [isFirst || isSpecies ? "Confidence" : "Its confidence", shown && confidenceText(shown)],
    ["q-value", feature.q_value != null && [feature.q_value.toFixed(3), html("span", { class: "quiet" }, " expected to be wrong, of the names this confident")]],
    copied("SMILES", shown?.smiles),
    copied("InChIKey", shown?.inchikey),
  ];
  const drawing = first?.shapes && !(isSpecies && first.formula !== feature.formula) && moleculeView(first, { isCropped: true });
  return html("div", { class: isFirst || isSpecies ? "answer" : "answer doubtful" },
    html("div", {},
      html("p", { class: "name" }, breakable(feature.name || (first ? "No credible structure" : "No structure"))),
      !feature.name && first && quiet(whyNotCredible(first)),
      html("dl", {}, facts.map(([label, value]) => value && [html("dt", {}, label), html("dd", {}, value)])),
    ),
    drawing && html("figure", {}, drawing, saveButtons(`the structure of ${feature.feature_id}`, drawing),
      !isFirst && html("figcaption", { class: "quiet" }, isSpecies ? "The first hit. The spectrum does not show its positions." : "The first hit, which is not credible")),
  );
}

function relatedIonsView(feature) {
  const rows = [...ionsOf(feature)].sort((first, second) => first.mz - second.mz).map((ion) => [
    ion === feature ? html("b", {}, ion.feature_id) : html("a", { href: linkTo(ion) }, ion.feature_id),
    ion.mz?.toFixed(4), ion.rt_min?.toFixed(2), ion.adduct, ion.relation ? ion.joined_by : "main ion",
  ]);
  return section(joined("Related ions", feature.neutral_mass && `neutral mass ${feature.neutral_mass.toFixed(4)}`),
    html("div", { class: "related" }, tableView(["Feature", "m/z", "RT", "Ion", "Joined as"], rows, Infinity)));
}

function analoguesView(analogues) {
  return section("Analogues in the libraries", tableView(["Reference", "Differs by", "Shift (Da)", "Similarity", "Peaks"], analogues.map((row) => [
    `${row.name || row.library_id} ${row.adduct}`, change(row.shift_formula),
    signed(row.mass_shift, 4), row.similarity.toFixed(2), row.peaks,
  ]), 2));
}

// A bar for each group's mean, and a dot for each sample. Without groups, a few samples get a bar each.
function areasView(feature, areas) {
  const hasGroups = data.samples.some(([, group]) => group) || data.samples.length > SAMPLES_NAMED;
  const samples = data.samples.map(([name, group, isBlank], place) => ({
    name, isBlank, area: areas[place], label: hasGroups ? group || (isBlank ? "Blanks" : "Samples") : name,
  }));
  const groups = [...groupBy(samples.filter((sample) => sample.area !== null), (sample) => sample.label)];
  const [line, format] = [34, new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format];
  const meanOf = (own) => sum(own.map((sample) => sample.area)) / own.length;
  const figure = figureView(`the areas of ${feature.feature_id}`, (width) => {
    const x = scale([0, 1.03 * highest(areas) || 1], [8, width - 18]);
    const bars = groups.map(([label, own], place) => svg("g", { transform: `translate(0 ${line * place})` },
      svg("text", { x: x.start, y: 12 }, fitted(hasGroups ? `${label} (n = ${own.length})` : label, width - 100)),
      svg("text", { class: "value", x: x.end, y: 12, "text-anchor": "end" }, `${own.length > 1 ? "mean " : ""}${format(meanOf(own))}`),
      svg("rect", { class: own.every((sample) => sample.isBlank) ? "mean blank" : "mean", x: x.start, y: 17, height: 13,
        width: Math.max(0, x(meanOf(own)) - x.start) }),
      own.map((sample) => svg("circle", { class: "sample", cx: x(sample.area), cy: 23.5, r: 3 }, svg("title", {}, `${sample.name}: ${whole(sample.area)}`))),
    ));
    return [line * groups.length + 42, bars, xAxis(x, line * groups.length + 4, hasGroups ? "Area: each sample, and the mean" : "Area", format)];
  }, { class: "areas" });
  return section(hasGroups ? "Areas by sample group" : "Areas by sample", figure);
}

