// Why the first candidate leads another.
const DIFFERING_PEAKS_SHOWN = 5;
const LEAST_DIFFERENCE = 0.005;
const LEAST_PEAK_DIFFERENCE = 0.03;
const FAR_BEHIND = "The peaks of an improbable candidate are not worked out. To see them, list it as a suspect, or run this spectrum alone.";

// The weighted terms, with the kernel score whole again.
function wholeTerms({ kernels = {}, terms: { prior = 0, kernel = 0, ...terms } }) {
  return { ...terms, kernel: kernel + prior + sum(Object.values(kernels)) };
}

function termDifferences(first, other) {
  const [ofFirst, ofOther] = [first, other].map(wholeTerms);
  const differences = Object.keys({ ...ofFirst, ...ofOther }).map((term) => [term, (ofFirst[term] ?? 0) - (ofOther[term] ?? 0)]);
  return descending(differences.filter(([, value]) => Math.abs(value) >= LEAST_DIFFERENCE), ([, value]) => Math.abs(value));
}

// The peaks that `hit` explains and `other` does not, and those that it makes likelier.
function favouringPeaks(detail, hit, other) {
  const [formulas, otherFormulas] = [hit, other].map((own) => detail.readings[own.reading].formulas);
  const peaks = [...detail.mz.keys()].filter((peak) => formulas[peak]).map((peak) => {
    const lack = !otherFormulas[peak] ? "has no formula for it" : cleavesTo(hit, peak) && !cleavesTo(other, peak) && "cannot cleave to it";
    return { peak, lack, gain: hit.peak_scores && other.peak_scores ? hit.peak_scores[peak] - other.peak_scores[peak] : null };
  });
  const favouring = peaks.filter(({ lack, gain }) => (gain === null ? lack : gain >= LEAST_PEAK_DIFFERENCE));
  return descending(favouring, ({ peak, gain }) => gain ?? detail.intensity[peak]).slice(0, DIFFERING_PEAKS_SHOWN).map(({ peak, lack, gain }) => [
    `${detail.mz[peak].toFixed(4)} ${chemical(formulas[peak][0])}`,
    lack ? html("b", {}, lack) : "expects it less",
    `${Number(detail.intensity[peak].toPrecision(2))}%`,
    gain === null ? "" : signed(gain),
  ]);
}

function peaksView(detail, first, other) {
  const sides = [[first, other], [other, first]].map(([hit, second]) => {
    const rows = favouringPeaks(detail, hit, second);
    return html("div", {}, html("h4", {}, `Peaks that favour ${placeName(hit, first)}`),
      rows.length ? tableView(["m/z", "The other…", "Height", "Gain"], rows, 2) : quiet("None."));
  });
  return html("div", { class: "versus peaks" }, sides);
}

function substructuresView(first, other) {
  const sides = [[first, other.only_first], [other, other.only_here]].map(([hit, own]) => html("div", {},
    html("h4", {}, `Substructures only in ${placeName(hit, first)}: ${signed(own.total)}`),
    own.strongest.length ? html("ul", {}, own.strongest.map(([label, effect, atoms]) =>
      html("li", {}, moleculeView(hit, { picked: atoms }), html("div", {}, signed(effect)), html("code", {}, label)))) : quiet("None."),
  ));
  return html("div", { class: "versus substructures" }, sides);
}

const placeName = (hit, first) => (hit === first ? "the first" : `no. ${hit.rank}`);

function comparisonView(detail, other) {
  const first = detail.hits[0];
  if (!other) return quiet(detail.feature.n_candidates > 1 ? "Only the first candidate was kept, so there is nothing to compare it with."
    : "This is the only candidate, so there is nothing to compare it with.");
  if (!first.terms || !other.terms) return quiet("These results hold no evidence by which to compare the candidates.");
  const [gap, differences] = [first.score - other.score, termDifferences(first, other)];
  const size = (term) => Math.abs(differences.find(([name]) => name === term)?.[1] ?? 0);
  const views = [first, other].some((hit) => hit.is_plain) ? [quiet(FAR_BEHIND)]
    : [peaksView(detail, first, other), other.only_here && substructuresView(first, other)];
  return [
    html("h3", {}, gap >= LEAST_DIFFERENCE ? `Why the first leads no. ${other.rank} by ${gap.toFixed(2)}` : `The first is level with ${hitName(other)}`),
    differences.length === 0 ? quiet("The model cannot tell them apart.") : tableView(["Term", "Favours", "By", ""], differences.map(([term, value], place) => [
      html(place ? "span" : "b", {}, termLabel(term, other)), placeName(value > 0 ? first : other, first),
      Math.abs(value).toFixed(2), barView(value, Math.abs(differences[0][1])),
    ]), 2),
    size("kernel") > size("fragments") ? views.reverse() : views,
  ];
}

