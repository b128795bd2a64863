// The kernel score is shown in parts: one for each kernel, and the prior.
const TERMS = { prior: "Likeness to library compounds", ...data.terms };
const FRAGMENTS_SHOWN = 5;
const hitName = (hit) => hit.name || hit.database_id || hit.inchikey;
const largest = (lists) => Math.max(0.05, ...lists.flat().map((mark) => Math.abs(mark ?? 0)));

// Raised atoms are discs and lowered ones rings, so the marks also work in grey.
function moleculeView(hit, marks = [], scale = 1) {
  if (!hit.shapes) return quiet(hit.smiles);
  const lengths = hit.bonds.map(([one, other]) => Math.hypot(...hit.atoms[one].map((at, axis) => at - hit.atoms[other][axis])));
  const bond = lengths.length ? Math.min(...lengths) : 26;
  const lines = svg("g", {});
  lines.innerHTML = hit.shapes; // Drawn by RDKit from the standardised structure.
  const picked = svg("path", { class: "picked", style: `stroke-width:${0.6 * bond}` });
  const view = svg("svg", { class: "molecule", viewBox: `0 0 ${data.drawing.join(" ")}`, role: "img", "aria-label": hit.smiles },
    picked,
    marks.map((mark, atom) => Math.abs(mark) > 0.06 * scale && svg("circle", {
      class: mark > 0 ? "raised" : "lowered", cx: hit.atoms[atom][0], cy: hit.atoms[atom][1],
      r: 0.45 * bond * Math.sqrt(Math.abs(mark) / scale), opacity: 0.8,
    })),
    lines,
  );
  view.pick = (atoms) => {
    const pairs = [...atoms.map((atom) => [atom, atom]), ...hit.bonds.filter((ends) => ends.every((end) => atoms.includes(end)))];
    picked.setAttribute("d", pairs.map(([one, other]) => `M${hit.atoms[one]}L${hit.atoms[other]}`).join(""));
  };
  return view;
}

// The structure, with the fragment structure that most likely gave this peak.
function pieceView(hit, peak) {
  const bits = BigInt(`0x${hit?.pieces?.[peak] ?? 0}`);
  if (!bits || !hit.shapes) return null;
  const view = moleculeView(hit);
  view.pick([...hit.atoms.keys()].filter((atom) => (bits >> BigInt(atom)) & 1n));
  return view;
}

function fragmentsView(detail, reading, hit) {
  const matched = [...detail.mz.keys()].filter((peak) => hit.pieces[peak] !== "0");
  const strongest = [...matched].sort((one, other) => detail.intensity[other] - detail.intensity[one]).slice(0, FRAGMENTS_SHOWN);
  return section(`Fragments of no. ${hit.rank}`,
    quiet(`Breaking its bonds explains ${matched.length} of ${detail.mz.length} peaks.`, matched.length > 0 && " The strongest, each with its likeliest fragment structure:"),
    html("ol", { class: "cards" }, strongest.map((peak) => html("li", { class: "piece" }, pieceView(hit, peak),
      `${chemical(reading.formulas[peak][0])} `, html("span", { class: "quiet" }, `m/z\u00a0${detail.mz[peak].toFixed(4)}`)))),
  );
}

function formulasView(formulas) {
  const number = (text, tag = "td") => html(tag, { class: "number" }, text);
  const hasIsotopes = formulas[0].isotope_fit !== null;
  return section("Formulas", quiet("Shares are among the formulas that were tried. A fit near 0 supports none."), html("table", { class: "terms" },
    html("tr", {}, html("th", {}, "Formula"), ["Share", "Fit", ...(hasIsotopes ? ["Isotopes"] : []), "ppm", "Cand."].map((title) => number(title, "th"))),
    formulas.map((row) => html("tr", {}, html("td", {}, `${chemical(row.formula)} ${row.adduct}`),
      number(row.probability.toFixed(2)), number(row.formula_fit.toFixed(2)), hasIsotopes && number(signed(row.isotope_fit, 1)),
      number(signed(row.ppm_error, 1)), number(row.n_candidates || "none"))),
  ));
}

function cardsView(hits, chosen, choose) {
  const scale = largest(hits.map((hit) => hit.marks));
  return html("ol", { class: "cards" }, hits.map((hit, place) =>
    html("li", { class: place === chosen ? "card chosen" : "card", onclick: (event) => event.target.href || choose(place) },
      html("div", { class: "rank" },
        html("button", { "aria-pressed": place === chosen, "aria-label": `Rank ${hit.rank}: ${hitName(hit)}` },
          `${hit.rank}`, hit.n_tied > 1 && ` (${hit.n_tied} tied)`),
        html("span", {}, `score ${hit.score.toFixed(2)}`),
      ),
      moleculeView(hit, hit.marks, scale),
      html("div", { class: "name", title: hitName(hit) }, hitName(hit)),
      html("div", { class: "quiet" },
        hit.confidence != null && [html("b", {}, `confidence ${hit.confidence.toFixed(2)}`), html("br", {})],
        hit.library_similarity != null && [`library match ${hit.library_similarity.toFixed(2)}`, html("br", {})],
        hit.suspect && [`suspect: ${hit.suspect}`, html("br", {})],
        hit.confidence_close != null && [`${hit.confidence_close.toFixed(2)} with close isomers`, html("br", {})],
        `${chemical(hit.formula)} ${hit.adduct}`, html("br", {}), `${signed(hit.ppm_error, 1)} ppm`,
        hit.link && [" · ", html("a", { href: hit.link[1], title: hit.database_id, target: "_blank", rel: "noreferrer" }, hit.link[0])],
      ),
    )));
}

function versusView(first, other) {
  const scale = largest([other.only_first.marks, other.only_here.marks]);
  const sides = [[first, other.only_first], [other, other.only_here]].map(([hit, own]) => {
    const molecule = moleculeView(hit, own.marks, scale);
    const clear = () => molecule.pick([]);
    return html("div", {},
      html("b", {}, `Only in ${hit === first ? "the first" : `no. ${hit.rank}`}: ${signed(own.total)}`),
      molecule,
      html("ul", {}, own.strongest.map(([smiles, effect, atoms]) => {
        const pick = () => molecule.pick(atoms);
        return html("li", { tabindex: 0, onpointerenter: pick, onfocus: pick, onpointerleave: clear, onblur: clear },
          html("code", {}, smiles), html("span", { class: "number" }, signed(effect)));
      })),
    );
  });
  const [gap, own] = [first.score - other.score, other.only_first.total - other.only_here.total];
  const parts = Object.entries(TERMS).filter(([term]) => !["prior", "kernel"].includes(term)).map(([term, label]) => [label.toLowerCase(), (first.terms[term] ?? 0) - (other.terms[term] ?? 0)]);
  const rest = parts.reduce((left, [, value]) => left - value, gap - own);
  const listed = [["substructures that differ", own], ["shared ones", rest], ...parts].filter(([, value]) => Math.abs(value) >= 0.005);
  return section(gap ? `Why the first leads no. ${other.rank} by ${gap.toFixed(2)}` : "The first two are tied",
    quiet(listed.map(([label, value]) => `${signed(value)} ${label}`).join(", ") || "The model cannot tell them apart."),
    html("div", { class: "versus" }, sides),
  );
}

function termsView(hit) {
  const mu = data.mu[hit.adduct.endsWith("+") ? "positive" : "negative"];
  const rows = [
    ...Object.entries(hit.kernels).filter(([name]) => mu[name]).map(([name, value]) => [[html("b", {}, name), ` ${data.kernels[name]}`], mu[name].toFixed(2), value]),
    ...Object.entries(hit.terms).filter(([, value]) => value).map(([term, value]) => [TERMS[term], "", value]),
  ];
  const scale = largest(rows.map((row) => row[2]));
  const number = (text, tag = "td") => html(tag, { class: "number" }, text);
  return section(`What the score of no. ${hit.rank} is made of`, html("table", { class: "terms" },
    html("tr", {}, html("th", {}, "Kernel or term"), number(["μ", html("sub", {}, "k")], "th"), number("Share", "th"), html("th", {})),
    rows.map(([label, weight, value]) => html("tr", {}, html("td", {}, label), number(weight), number(signed(value)),
      html("td", { class: "bar" }, html("span", { class: value < 0 ? "negative" : "", style: `width:${(100 * Math.abs(value)) / scale}%` })))),
    html("tr", { class: "total" }, html("td", {}, "Score"), number(""), number(hit.score.toFixed(2)), html("td", {})),
  ));
}

