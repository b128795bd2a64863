// The page of one feature.
async function evidenceOf(feature) {
  const [detail, areas, ofFamily] = await Promise.all([detailOf(feature), areasOf(feature), mirrorsOfFamily(feature)]);
  const first = detail?.hits[0] ?? (feature.smiles ? (await detailOf(mainIonOf(feature)))?.hits[0] : null);
  return { feature, detail: detail && { ...detail, ofFamily }, areas, first, kept: {} };
}

// The spectrum under the likeliest formula, where that is the answer and the first hit has another.
function unknownsSpectrum(feature, detail) {
  const [likeliest, reading] = [detail.formulas[0], detail.readings?.[detail.likeliest_reading]];
  const isOther = detail.hits.length > 0 && detail.hits[0].reading !== detail.likeliest_reading;
  return reading && isOther && !feature.smiles && feature.formula === likeliest.formula
    && section(`Spectrum, read as the likeliest formula, ${chemical(likeliest.formula)} ${likeliest.adduct}`, spectrumView(detail, reading, undefined, {}));
}

function viewsOfSpectrum(detail, chosen, choose, kept) {
  const { feature, hits, formulas } = detail;
  const hit = hits[chosen];
  // Without candidates, the spectrum is read by the likeliest formula.
  const readAs = feature.n_candidates ? hit : formulas[0];
  const reading = readAs && detail.readings?.[feature.n_candidates ? hit.reading : 0];
  const plainIon = readAs?.adduct.endsWith("+") ? "[M+H]+" : "[M-H]-";
  return {
    spectrum: detail.mz && section(reading ? `Spectrum, read as ${chemical(readAs.formula)} ${readAs.adduct}` : "Spectrum",
      spectrumView(detail, reading, hit, kept)),
    candidates: hit && candidatesView(detail, chosen, choose),
    evidence: [
      hit?.pieces && detail.mz.length > 0 && fragmentsView(detail, reading, hit),
      html("div", { class: "pair" }, formulas.length > 0 && formulasView(formulas), hit?.terms && termsView(hit)),
      reading?.tree.length > 1 && section("Fragmentation tree",
        readAs.adduct !== plainIon && quiet(`Its ions are written as if they came from ${plainIon}, so their m/z may not be those measured.`),
        treeView(`the tree of ${feature.feature_id}`, reading.tree)),
    ],
  };
}

// `chosen` is the place of the candidate that the evidence is shown for.
function featureView({ feature, detail, areas, first, kept }, chosen = 0, choose = () => {}) {
  const { spectrum, candidates, evidence } = detail ? viewsOfSpectrum(detail, chosen, choose, kept) : {};
  const ofUnknown = detail && unknownsSpectrum(feature, detail);
  const family = familyView(feature, spectrum && ((source) => mirrorAgainst(ofUnknown || spectrum, source)));
  return html("article", {},
    html("div", { class: "heading" },
      html("h2", {}, `Feature ${feature.feature_id}`),
      quiet(joined(
        feature.mz && `m/z ${feature.mz.toFixed(4)}`, feature.rt_min !== null && `${feature.rt_min.toFixed(2)} min`,
        detail?.feature.polarity, detail && counted(feature.n_candidates, "candidate"), feature.title !== feature.feature_id && feature.title,
      )),
    ),
    answerView(feature, first),
    feature.warnings.length > 0 && caution(warningsOf(feature)),
    // Without a name, the family says more than the candidates do.
    ofUnknown || spectrum,
    !feature.name && family,
    ofUnknown && spectrum,
    candidates,
    ionsOf(feature).length > 1 && relatedIonsView(feature),
    feature.name && family,
    html("div", { class: "pair" },
      areas.some((area) => area !== null) && areasView(feature, areas),
      detail?.analogues.length > 0 && analoguesView(detail.analogues),
    ),
    evidence,
  );
}

