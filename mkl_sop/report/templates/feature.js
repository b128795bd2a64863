async function unpack(index) {
  const bytes = Uint8Array.from(atob(data.details[index]), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function featureFacts(feature) {
  const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
  const removed = Object.entries(data.cleaning).filter(([step]) => feature[`n_${step}`]).map(([step, what]) => `${what} (${feature[`n_${step}`]})`);
  return [
    feature.precursor_mz && `m/z ${feature.precursor_mz.toFixed(4)}`,
    feature.retention_time !== null && `${(feature.retention_time / 60).toFixed(2)} min`,
    feature.polarity,
    `${counted(feature.n_peaks, "peak", "peaks")} in ${counted(feature.n_spectra, "spectrum", "spectra")}`,
    removed.length > 0 && `left out: ${removed.join(", ")}`,
    counted(feature.n_candidates, "candidate", "candidates"),
    feature.level && `level ${feature.level}`,
    feature.superclass && feature.superclass !== "none" && `${feature.superclass} (${feature.superclass_probability.toFixed(2)})`,
    feature.title !== feature.feature_id && feature.title,
  ].filter(Boolean).join(" · ");
}

function featureView(detail, width, chosen = 0) {
  const { feature, hits } = detail;
  const [hit, other] = [hits[chosen], hits[chosen || 1]];
  // Without candidates, the spectrum is read by the likeliest formula.
  const readAs = feature.n_candidates ? hit : detail.formulas[0];
  const reading = readAs && detail.readings?.[feature.n_candidates ? hit.reading : 0];
  const plainIon = readAs?.adduct.endsWith("+") ? "[M+H]+" : "[M-H]-";
  const choose = (place) => {
    const next = featureView(detail, width, place);
    view.replaceWith(next);
    next.querySelector(".chosen button").focus({ preventScroll: true });
  };
  const view = html("article", {},
    html("h2", {}, `Feature ${feature.feature_id}`),
    quiet(featureFacts(feature)),
    feature.reason && html("p", { class: "caution" }, feature.reason),
    detail.mz && section(reading ? `Spectrum, read as ${chemical(readAs.formula)} ${readAs.adduct}` : "Spectrum", spectrumView(detail, reading, hit, width)),
    hit && section("Candidates",
      hit.marks && quiet("Substructures that", key("raised", "raised or"), key("lowered", "lowered the kernel score."),
        html("span", { class: "screen" }, " Choose a candidate to compare it with the first.")),
      cardsView(hits, chosen, choose)),
    hit?.pieces && detail.mz.length > 0 && fragmentsView(detail, reading, hit),
    html("div", { class: "pair" },
      html("div", {}, other?.only_here && versusView(hits[0], other), detail.formulas.length > 0 && formulasView(detail.formulas)),
      hit?.kernels && termsView(hit)),
    reading?.tree.length > 1 && section("Fragmentation tree",
      readAs.adduct !== plainIon && quiet(`Its ions are written as if they came from ${plainIon}, so their m/z may not be those measured.`),
      treeView(reading.tree)),
  );
  return view;
}

