// The address holds all that the page shows, as in #f382&candidate=2&search=acid or #overview&level=2a.
// No element may have the id "overview", or the browser would scroll to it.
const DEFAULTS = {
  ...Object.fromEntries([...filters.elements].filter((field) => field.name).map((field) => [field.name, ""])),
  // Rows of a table that have no spectrum may far outnumber the others.
  show: features.some((feature) => !feature.n_spectra) && features.some((feature) => feature.n_spectra) ? "telling" : "all",
  view: "features", sort: "", colour: "level", candidate: "1",
};
const UNFILTERED = { ...Object.fromEntries(Object.keys(TESTS).map((name) => [name, ""])), search: "", show: "all" };

// `id` is null for the overview, and undefined if the address names nothing.
function readAddress() {
  const [place, ...rest] = location.hash.slice(1).split("&");
  const given = new URLSearchParams(rest.join("&"));
  const settings = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, given.get(name) ?? value]));
  const id = place.startsWith("f") ? new URLSearchParams(`id=${place.slice(1).replaceAll("+", "%2B")}`).get("id") : place === "overview" ? null : undefined;
  return { ...settings, id };
}

function addressOf({ id, ...settings }) {
  const changed = new URLSearchParams(Object.entries(settings).filter(([name, value]) => value !== DEFAULTS[name])).toString();
  return `#${id === null ? "overview" : `f${encodeURIComponent(id)}`}${changed && `&${changed}`}`;
}

// The filters give way to a feature that they hide.
const linkTo = (feature) => addressOf({ ...state, ...(list.placeOf(feature) < 0 && UNFILTERED), id: feature.feature_id, candidate: "1" });

