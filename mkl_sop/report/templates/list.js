// The list of features or compounds: its search, its filters, its order and its rows.
const ROWS_AT_ONCE = 150;
const LEAST_CONFIDENCE_LISTED = 0.01;
const [table, filters] = [byId("features"), byId("filters")];
const collator = new Intl.Collator("en", { numeric: true });

const within = (value, from, to) => (!from || (value !== null && value >= from)) && (!to || (value !== null && value <= to));
const hasWarning = (feature) => feature.kinds.some((kind) => kind !== "not_ranked" && kind !== "in_blanks");

// Each takes a feature and the value of the filter of its name, and is asked only if that is set.
const TESTS = {
  show: (feature, wanted) => ({ all: true, telling: feature.n_spectra || feature.name, spectrum: feature.n_spectra, named: feature.name })[wanted]
    ?? feature.status === wanted,
  level: (feature, level) => feature.level === level,
  class: (feature, name) => feature.broadClass === name,
  family: (feature, number) => feature.family_id === Number(number),
  suspects: (feature) => feature.suspect,
  blanks: (feature, wanted) => feature.kinds.includes("in_blanks") === (wanted === "only"),
  warnings: (feature, kind) => ({ any: hasWarning(feature), none: !hasWarning(feature) })[kind] ?? feature.kinds.includes(kind),
  mzFrom: (feature, from) => within(feature.mz, from),
  mzTo: (feature, to) => within(feature.mz, "", to),
  timeFrom: (feature, from) => within(feature.rt_min, from),
  timeTo: (feature, to) => within(feature.rt_min, "", to),
  confidence: (feature, from) => within(feature.confidence, from),
  q: (feature, to) => within(feature.q_value, "", to),
};
const SORT_KEYS = {
  id: (feature) => feature.feature_id, mz: (feature) => feature.mz, time: (feature) => feature.rt_min,
  name: (feature) => answerOf(feature) || null, level: (feature) => feature.level, confidence: (feature) => feature.confidence,
};

// What of a feature holds all the words: its own fields, or those with one candidate, or with its formulas.
function findWords(feature, words) {
  feature.words ??= {
    own: searchable(joined(feature.feature_id, feature.title, feature.mz?.toFixed(4), feature.name, feature.formula, feature.adduct,
      feature.class, feature.superclass, feature.lipid_species, feature.relative, feature.flags, feature.suspect, warningsOf(feature))),
    candidates: feature.candidates.map(([, name, others]) => searchable(`${name} ${others}`)),
    formulas: searchable(feature.formulas),
  };
  const missing = words.filter((word) => !feature.words.own.includes(word));
  const holdsMissing = (text) => missing.every((word) => text.includes(word));
  if (!missing.length) return {};
  const candidate = feature.words.candidates.findIndex(holdsMissing);
  if (candidate >= 0) return { candidate, note: `matches no. ${feature.candidates[candidate][0]}: ${feature.candidates[candidate][1]}` };
  return holdsMissing(feature.words.formulas) ? { note: "matches one of its formulas" } : null;
}

// How exactly the search names a feature: 3 by its id, 2 by its answer, 1 by its first hit's SMILES, in which case matters.
function exactnessOf(feature, typed) {
  const is = (text) => text && searchable(text) === searchable(typed);
  if (is(feature.feature_id)) return 3;
  if (is(feature.name) || is(feature.lipid_species) || feature.smiles === typed) return 2;
  return Number(feature.first_smiles === typed);
}

function sorted(entries, order) {
  const [keyOf, direction] = [SORT_KEYS[order.replace("-", "")], order.startsWith("-") ? -1 : 1];
  if (!keyOf) return entries;
  const keys = new Map(entries.map((entry) => [entry, keyOf(entry.feature)]));
  return entries.sort((...pair) => {
    const [first, second] = pair.map((entry) => keys.get(entry));
    if (first === null || second === null) return (first === null) - (second === null);
    return direction * (typeof first === "string" ? collator.compare(first, second) : first - second);
  });
}

const listedAs = (feature, asCompound) => (feature && asCompound ? mainIonOf(feature) : feature);

// An entry is a feature with what the search found in it. A compound is listed, by its main ion, if any of its ions is.
function entriesFor(settings) {
  const search = searchable(settings.search).trim();
  const [words, tests] = [search.split(/\s+/), Object.entries(TESTS).filter(([name]) => settings[name])];
  const entries = new Map();
  for (const feature of features) {
    // An id is found whatever the filters say.
    const exactness = search ? exactnessOf(feature, settings.search.trim()) : 0;
    const passes = exactness === 3 || tests.every(([name, test]) => test(feature, settings[name]));
    const found = passes && (search && !exactness ? findWords(feature, words) : {});
    if (!found) continue;
    const listed = listedAs(feature, settings.view === "compounds");
    if (listed !== feature) found.note ??= `matches by feature ${feature.feature_id}`;
    const earlier = entries.get(listed);
    if (!earlier || exactness > earlier.exactness || (listed === feature && exactness === earlier.exactness)) entries.set(listed, { feature: listed, exactness, ...found });
  }
  return descending(sorted([...entries.values()], settings.sort), (entry) => entry.exactness);
}

function rowView({ feature, note }, asCompound) {
  const [answer, first] = [answerOf(feature), feature.candidates[0]];
  const ions = asCompound && ionsOf(feature).length > 1 ? `${ionsOf(feature).length} ions: ${ionsOf(feature).map((ion) => ion.adduct || "?").join(", ")}` : feature.adduct;
  const reason = feature.warnings.find(([kind]) => kind === "not_ranked")?.[1];
  const firstHit = first && (feature.first_confidence ?? 1) >= LEAST_CONFIDENCE_LISTED
    && `first hit: ${first[1]}${feature.first_confidence === null ? "" : ` (${feature.first_confidence.toFixed(2)})`}`;
  return html("tr", { tabindex: -1 },
    html("td", { class: "id" }, feature.feature_id),
    html("td", { class: "name" },
      answer && html("b", {}, breakable(answer), feature.smiles && feature.first_n_tied > 1 && " (tied)", " "),
      html("span", { class: "quiet" }, joined(feature.name && feature.formula && chemical(feature.formula), ions,
        feature.kinds.includes("in_blanks") && "in blanks", feature.suspect && "suspect", feature.relative && `like ${feature.relative}`, !feature.name && (firstHit || reason))),
      note && html("mark", {}, note),
    ),
    html("td", { class: "number" }, feature.mz?.toFixed(4)),
    html("td", { class: "number time" }, feature.rt_min?.toFixed(2)),
    html("td", { class: "number" }, levelBadge(feature.level)),
    html("td", { class: "number" }, feature.confidence?.toFixed(2)),
  );
}

// Rows are made only as they come into view, so that a long list opens as fast as a short one.
const list = {
  entries: [],
  asCompounds: false,
  get rows() { return table.tBodies[0].rows; },
  get features() { return this.entries.map((entry) => entry.feature); },

  show(settings) {
    [this.entries, this.asCompounds] = [entriesFor(settings), settings.view === "compounds"];
    refill(table.tBodies[0]);
    table.parentElement.scrollTop = 0;
    this.extendTo(ROWS_AT_ONCE);
    const total = this.asCompounds ? counted(featuresByCompound.size, "compound") : counted(features.length, "feature");
    byId("shown").value = `${whole(this.entries.length)} of ${total}`;
    for (const header of table.tHead.rows[0].cells) {
      const direction = { [header.dataset.key]: "ascending", [`-${header.dataset.key}`]: "descending" }[settings.sort];
      header.setAttribute("aria-sort", direction ?? "none");
    }
  },

  extendTo(count) {
    filled(table.tBodies[0], {}, this.entries.slice(this.rows.length, count).map((entry) => rowView(entry, this.asCompounds)));
  },

  placeOf(feature) {
    const listed = listedAs(feature, this.asCompounds);
    return this.entries.findIndex((entry) => entry.feature === listed);
  },

  // Tab stops at one row, and the arrow keys lead on from there.
  mark(feature) {
    const place = this.placeOf(feature);
    if (place >= this.rows.length) this.extendTo(place + ROWS_AT_ONCE);
    for (const row of table.querySelectorAll("tr[tabindex='0']")) filled(row, { tabindex: -1 }, []).removeAttribute("aria-current");
    this.rows[Math.max(0, place)]?.setAttribute("tabindex", 0);
    this.rows[place]?.setAttribute("aria-current", "true");
    return this.rows[place];
  },
};

table.parentElement.addEventListener("scroll", ({ target }) => {
  if (target.scrollHeight - target.scrollTop < 3 * target.clientHeight) list.extendTo(list.rows.length + ROWS_AT_ONCE);
});

