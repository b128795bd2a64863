// Wiring: each control changes the state, and `render` makes the page and its address follow.
const MOST_PRINTED = 100;
const PRINT_WIDTH = 720;
const FEATURES_FOR_AN_OVERVIEW = 20;
const [pane, overview, detailPane] = ["pane", "overview-pane", "detail"].map(byId);
const isStacked = () => getComputedStyle(pane).overflowY === "visible";
let [state, opened, listedFor, typingIn] = [null, null, null, null];

function showList() {
  const { id, candidate, colour, ...settings } = state;
  if (listedFor === (listedFor = JSON.stringify(settings))) return;
  for (const field of filters.elements) {
    if (field.type === "checkbox") field.checked = Boolean(state[field.name]);
    else if (field.name && field.value !== state[field.name]) field.value = state[field.name];
  }
  const set = Object.keys(TESTS).filter((name) => name !== "show" && state[name]).length;
  byId("filters-set").textContent = set ? ` (${set} set)` : "";
  const changed = Object.entries(settings).filter(([name, value]) => value && (name === "show" ? value !== "all" : value !== DEFAULTS[name]));
  byId("filtered-by").textContent = joined(...changed.map(([name, value]) => `${name}: ${value}`));
  list.show(state);
  byId("print").textContent = list.entries.length > MOST_PRINTED ? `Print the first ${MOST_PRINTED}` : "Print each";
}

function showOverview() {
  const listed = list.features;
  const chooseColouring = (colour) => go({ colour }).then(() => byId("colouring").focus());
  refill(byId("study"),
    timedFeatures.length > 0 && mapView(listed, Object.hasOwn(COLOURINGS, state.colour) ? state.colour : DEFAULTS.colour, chooseColouring),
    listed.length > 0 && countsView(listed, list.asCompounds ? "Compounds" : "Features", (name, value) => filter({ [name]: value })),
  );
}

async function showFeature(feature) {
  if (opened?.feature !== feature) {
    const evidence = await evidenceOf(feature);
    if (state.id !== feature.feature_id) return;
    opened = evidence;
  }
  const chosen = opened.detail?.hits[state.candidate - 1] ? state.candidate - 1 : 0;
  refill(detailPane, featureView(opened, chosen, chooseCandidate));
}

async function render(previous) {
  const feature = featureById.get(state.id);
  const row = list.mark(feature);
  [overview.hidden, detailPane.hidden] = [state.id !== null, state.id === null];
  byId("to-overview").setAttribute("aria-pressed", state.id === null);
  document.title = joined(feature && `Feature ${feature.feature_id}`, "mkl-sop report");
  const scrolled = [pane.scrollTop, scrollY];
  if (state.id === null) showOverview();
  else if (!feature) refill(detailPane, caution(`This report has no feature “${state.id}”.`));
  else if (!row) refill(detailPane, caution("No feature passes the search and the filters."));
  else await showFeature(feature);
  drawFigures(pane);
  pane.scrollTop = state.id === previous?.id ? scrolled[0] : 0;
  row?.scrollIntoView({ block: "nearest" });
  scrollTo(0, scrolled[1]);
}

// With `replace`, the Back button skips the state that is left.
function go(changes, { replace = false } = {}) {
  const previous = state;
  [state, typingIn] = [{ ...state, ...changes }, null];
  showList();
  const address = addressOf(state);
  if (address !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", address);
  return render(previous);
}

const placeOfEntry = ({ feature, candidate = 0 }) => ({ id: feature.feature_id, candidate: String(candidate + 1) });

// The pane follows the list: it never shows a feature that the list lacks.
function filter(changes, options) {
  const [entries, feature] = [entriesFor({ ...state, ...changes }), featureById.get(state.id)];
  const listed = listedAs(feature, (changes.view ?? state.view) === "compounds");
  const isNewSearch = changes.search !== undefined && changes.search !== state.search && changes.search !== "";
  const own = entries.find((entry) => entry.feature === listed);
  const next = isNewSearch && entries[0]?.exactness > 0 ? entries[0] : own ? isNewSearch && own : entries[0];
  return go({ ...changes, ...(state.id !== null && next && placeOfEntry(next)) }, options);
}

async function chooseCandidate(place) {
  await go({ candidate: String(place + 1) });
  detailPane.querySelector(".chosen button").focus({ preventScroll: true });
  for (const part of [".comparison", ".chosen"]) detailPane.querySelector(part).scrollIntoView({ block: "nearest" });
}

async function openRow(place, options) {
  const shown = go(placeOfEntry(list.entries[place]), options);
  list.rows[place].focus();
  await shown;
}

// An address that was typed may name a feature that the filters hide, so those give way.
async function followAddress() {
  const named = readAddress();
  const [entries, feature] = [entriesFor(named), featureById.get(named.id)];
  const first = entries.find((entry) => entry.feature.status === "ranked") ?? entries[0];
  const isListed = entries.some((entry) => entry.feature === listedAs(feature, named.view === "compounds"));
  if (named.id === undefined) Object.assign(named, first && timedFeatures.length < FEATURES_FOR_AN_OVERVIEW ? placeOfEntry(first) : { id: null });
  await go(feature && !isListed && entries.length ? { ...named, ...UNFILTERED } : named, { replace: true });
  if (feature && isStacked()) pane.scrollIntoView();
}

async function printEach() {
  const each = await Promise.all(list.features.slice(0, MOST_PRINTED).map(evidenceOf));
  [overview.hidden, detailPane.hidden] = [true, false];
  refill(detailPane, each.map((evidence) => featureView(evidence)));
  for (const figure of detailPane.querySelectorAll("figure")) figure.redraw?.(figure.closest(".pair") ? PRINT_WIDTH / 2 : PRINT_WIDTH);
  addEventListener("afterprint", () => render(state), { once: true });
  print();
}

function fillFilters() {
  const present = (valueOf) => [...new Set(features.map(valueOf))].sort(collator.compare);
  filled(filters.elements.level, {}, present((feature) => feature.level).map((level) => html("option", { value: level }, `${level}: ${LEVELS[level]}`)));
  filled(filters.elements.class, {}, present((feature) => feature.broadClass).map((name) => html("option", {}, name)));
  filters.elements.suspects.disabled = !features.some((feature) => feature.suspect);
  filters.elements.blanks.disabled = !features.some((feature) => feature.kinds.includes("in_blanks"));
}

filters.addEventListener("input", ({ target }) => {
  const value = target.type === "checkbox" ? (target.checked ? "only" : "") : target.value;
  // What is typed into one field is one step for the Back button.
  filter({ [target.name]: value }, { replace: typingIn === target });
  if (target.type === "search" || target.type === "number") typingIn = target;
});
filters.addEventListener("submit", (event) => event.preventDefault());
filters.elements.search.addEventListener("keydown", (event) => event.key === "Enter" && list.entries.length > 0 && openRow(0));
byId("clear").addEventListener("click", () => filter({ ...UNFILTERED, show: DEFAULTS.show }));
byId("to-overview").addEventListener("click", () => go({ id: null, candidate: "1" }).then(() => isStacked() && pane.scrollIntoView()));
byId("print").addEventListener("click", printEach);
byId("print").before(
  copyButton("Copy", () => asTsv(list.features), { "aria-label": "Copy the list" }),
  button("Download TSV", async () => download(state.view, "tsv", new Blob([await asTsv(list.features)], { type: "text/tab-separated-values" }))),
);
byId("methods").after(copyButton("Copy the methods", () => byId("methods").textContent));
table.tHead.addEventListener("click", ({ target }) => {
  const name = target.closest("th")?.dataset.key;
  const [first, second] = name === "confidence" ? [`-${name}`, name] : [name, `-${name}`];
  if (name) go({ sort: state.sort === first ? second : first });
});
table.tBodies[0].addEventListener("click", async ({ target }) => {
  // A drag over several rows ends in a click on none of them.
  const row = target.closest("tr");
  if (!row) return;
  await openRow(row.sectionRowIndex);
  if (isStacked()) pane.scrollIntoView();
});
table.tBodies[0].addEventListener("keydown", async (event) => {
  const place = event.target.sectionRowIndex;
  const next = { ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: list.entries.length - 1, Enter: place }[event.key];
  if (!list.entries[next]) return;
  event.preventDefault();
  await openRow(next, { replace: event.repeat });
  if (event.key === "Enter") pane.focus();
});
addEventListener("hashchange", async () => {
  await followAddress();
  // A link that was followed is gone, and the focus with it.
  if (document.activeElement === document.body) pane.focus({ preventScroll: true });
});
addEventListener("resize", () => drawFigures(pane));
addEventListener("beforeprint", () => list.extendTo(Infinity));
fillFilters();
refill(byId("mass-errors"), massErrorsFigure());
followAddress();
