// A feature's candidates and formulas, and what one candidate's score is made of.
// The kernel score is shown in parts: one for each kernel, and the prior.
const TERMS = { prior: "Likeness to library compounds", ...data.terms };
const FRAGMENTS_SHOWN = 5;
const hitName = (hit) => hit.name || hit.database_id || hit.inchikey;
const termLabel = (term, hit) => TERMS[term] + (term === "fragments" && hit.is_estimated ? " (estimated)" : "");
const linkOf = (hit) => hit.link && html("a", { href: hit.link[1], title: hit.database_id, target: "_blank", rel: "noreferrer" }, hit.link[0]);

function cardView(hit, isChosen, largest, choose) {
  const facts = [
    hit.confidence != null && html("b", {}, `confidence ${hit.confidence.toFixed(2)}`),
    hit.confidence_close != null && `${hit.confidence_close.toFixed(2)} with close isomers`,
    hit.library_similarity != null && `library match ${hit.library_similarity.toFixed(2)}`,
    hit.suspect && `suspect: ${hit.suspect}`,
    `${chemical(hit.formula)} ${hit.adduct}`,
    [`${signed(hit.ppm_error, 1)} ppm`, hit.link && " · ", linkOf(hit)],
  ];
  return html("li", { class: isChosen ? "card chosen" : "card", onclick: (event) => event.target.href || !getSelection().isCollapsed || choose() },
    html("div", { class: "rank" },
      html("button", { "aria-pressed": isChosen, "aria-label": `Rank ${hit.rank}: ${hitName(hit)}`, onclick: () => getSelection().empty() },
        `${hit.rank}`, hit.n_tied > 1 && ` (${hit.n_tied} tied)`),
      html("span", {}, `score ${hit.score.toFixed(2)}`),
    ),
    moleculeView(hit, { marks: hit.marks, largest }),
    html("div", { class: "name" }, breakable(hitName(hit))),
    facts.map((fact) => fact && html("div", { class: "quiet" }, fact)),
  );
}

// The comparison fills the line of the grid that follows the chosen card's.
function candidatesView(detail, chosen, choose) {
  const { hits, feature } = detail;
  const largest = largestMark(hits.map((hit) => hit.marks));
  return section(hits.length < feature.n_candidates ? `The first ${hits.length} of ${whole(feature.n_candidates)} candidates` : "Candidates",
    hits[0].marks && quiet("Substructures that", key("raised", "raised or"), key("lowered", "lowered the kernel score."),
      hits.length > 1 && html("span", { class: "screen" }, " Choose a candidate to compare it with the first.")),
    html("ol", { class: "cards" }, hits.map((hit, place) => [
      cardView(hit, place === chosen, largest, () => choose(place)),
      place === chosen && html("li", { class: "comparison" }, comparisonView(detail, hits[chosen || 1])),
    ])),
  );
}

function fragmentsView(detail, reading, hit) {
  const matched = [...detail.mz.keys()].filter((peak) => cleavesTo(hit, peak));
  const strongest = descending(matched, (peak) => detail.intensity[peak]).slice(0, FRAGMENTS_SHOWN);
  return section(`Fragments of no. ${hit.rank}`,
    quiet(`Cleaving its bonds explains ${matched.length} of the ${counted(detail.mz.length, "scored peak")}.`,
      matched.length > 0 && " The strongest, each with its likeliest fragment structure:"),
    html("ol", { class: "cards" }, strongest.map((peak) => html("li", { class: "fragment" }, fragmentStructureView(hit, peak),
      `${chemical(reading.formulas[peak][0])} `, html("span", { class: "quiet" }, `m/z\u00a0${detail.mz[peak].toFixed(4)}`)))),
  );
}

function formulasView(formulas) {
  const isotopes = (cell) => (formulas[0].isotope_fit === null ? [] : [cell()]);
  return section("Formulas", quiet("What the probabilities leave over is for other formulas, or for noise. A fit near 0 supports none."),
    tableView(["Formula", "Prob.", "Fit", ...isotopes(() => "Isotopes"), "ppm", "Cand."], formulas.map((row) => [
      `${chemical(row.formula)} ${row.adduct}`, row.probability.toFixed(2), row.formula_fit.toFixed(2),
      ...isotopes(() => signed(row.isotope_fit, 1)), signed(row.ppm_error, 1), row.n_candidates || "none",
    ])));
}

function termsView(hit) {
  const mu = data.mu[hit.adduct.endsWith("+") ? "positive" : "negative"];
  const parts = [
    ...Object.entries(hit.kernels ?? {}).filter(([name]) => mu[name]).map(([name, value]) => [[html("b", {}, name), ` ${data.kernels[name]}`], mu[name].toFixed(2), value]),
    ...Object.entries(hit.terms).filter(([, value]) => value).map(([term, value]) => [termLabel(term, hit), "", value]),
  ];
  const largest = highest(parts.map((part) => Math.abs(part[2])), 0.05);
  return section(`What the score of no. ${hit.rank} is made of`, tableView(["Kernel or term", ["μ", html("sub", {}, "k")], "Share", ""], [
    ...descending(parts, (part) => Math.abs(part[2])).map(([label, weight, value]) => [label, weight, signed(value), barView(value, largest)]),
    [html("b", {}, "Score"), "", html("b", {}, hit.score.toFixed(2)), ""],
  ]));
}

