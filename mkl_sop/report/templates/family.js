// A compound's family: the compounds with like spectra, and the links between them.
const NODE_RADIUS = 7;
const LABEL_WIDTH = 150;

const familyLinks = data.families.links.map(([first, second, similarity, peaks, difference]) =>
  ({ ends: [features[first], features[second]], similarity, peaks, difference }));
const linksByFamily = groupBy(familyLinks, (link) => link.ends[0].family_id);
const familyLabel = (feature) => feature.name || (feature.formula && chemical(feature.formula)) || `m/z ${feature.mz.toFixed(3)}`;

// The most similar first. A link's difference is its first end's formula less its second's.
function neighboursOf(feature) {
  const main = mainIonOf(feature);
  const own = (linksByFamily.get(main.family_id) ?? []).filter((link) => link.ends.includes(main));
  return descending(own, (link) => link.similarity).map(({ ends, difference, ...link }) => {
    const reversed = difference.replace(/^(?:\+(\w+))?(?:-(\w+))?$/, (_, gained, lost) => (lost ? `+${lost}` : "") + (gained ? `-${gained}` : ""));
    return { ...link, other: ends[0] === main ? ends[1] : ends[0], difference: ends[0] === main ? reversed : difference };
  });
}

// What the spectrum can be mirrored against, for each neighbour.
const mirrorsOfFamily = async (feature) => (await Promise.all(neighboursOf(feature).map(async ({ other, similarity }) => {
  const detail = await detailOf(other);
  return detail?.mz && {
    source: `feature ${other.feature_id}`, peaks: detail.mz.map((mz, n) => [mz, detail.intensity[n]]), precursor: detail.feature.precursor_mz,
    label: `Feature ${other.feature_id}: ${familyLabel(other)}, similarity ${similarity.toFixed(2)}`,
  };
}))).filter(Boolean);

// Labels go to the feature itself, then its neighbours, then the named ones, wherever there is room.
function familyLabels(members, main, neighbours, placeOf, width) {
  const taken = members.map((member) => [placeOf(member)[0] - NODE_RADIUS, placeOf(member)[0] + NODE_RADIUS, placeOf(member)[1]]);
  const urgency = (member) => (member === main ? 4 : 2 * neighbours.includes(member) + Boolean(member.name));
  return descending(members, urgency).map((member) => {
    const [text, [x, y]] = [fitted(familyLabel(member), LABEL_WIDTH), placeOf(member)];
    const size = CHARACTER_WIDTH * text.length;
    const places = [[x + 11, y], [x - 11 - size, y], [x - size / 2, y - 16], [x - size / 2, y + 16]].filter(([left]) => left >= 0 && left + size <= width);
    const isFree = ([left, top]) => taken.every(([from, to, at]) => to < left || from > left + size || Math.abs(at - top) >= 12);
    const place = places.find(isFree) ?? (member === main && places[0]);
    if (place) taken.push([place[0], place[0] + size, place[1]]);
    return place && svg("text", { x: place[0], y: place[1] + 4, class: member === main ? "own" : "" }, text);
  });
}

function familyFigure(main, links, neighbours) {
  const members = [...new Set(links.flatMap((link) => link.ends))];
  return figureView(`the family of ${main.feature_id}`, (width) => {
    const kinds = [["named", "named"], ["formula", "formula only"], ["unknown", "neither"]];
    const [top, keys] = legend(kinds.map(([kind, text]) => [svg("circle", { class: kind, r: 5 }), text]), 0, width);
    const height = Math.min(440, 40 + 50 * Math.sqrt(members.length));
    const margin = Math.max(24, (width - 2.2 * height) / 2);
    const [x, y] = [scale([0, 1], [margin, width - margin]), scale([0, 1], [top + 22, top + height])];
    const placeOf = (member) => data.families.places[member.index].map((at, axis) => [x, y][axis](at));
    const nodes = members.map((member) => svg("a", { href: linkTo(member), "aria-label": `Feature ${member.feature_id}: ${familyLabel(member)}` },
      svg("title", {}, joined(`Feature ${member.feature_id}`, answerOf(member), `m/z ${member.mz.toFixed(4)}`)),
      svg("circle", { class: `${member.name ? "named" : member.formula ? "formula" : "unknown"}${member === main ? " own" : ""}`,
        cx: placeOf(member)[0], cy: placeOf(member)[1], r: NODE_RADIUS })));
    const lines = links.map(({ ends, similarity }) =>
      svg("path", { class: ends.includes(main) ? "own" : "", "stroke-width": 5 * similarity - 1.8, d: `M${ends.map(placeOf).join("L")}` }));
    return [top + height + 26, keys, lines, nodes, familyLabels(members, main, neighbours, placeOf, width)];
  }, { class: "family", role: "group" });
}

// `mirror` takes the `source` of one of the `mirrorsOfFamily`. A feature without a spectrum has none.
function familyView(feature, mirror) {
  const [main, neighbours] = [mainIonOf(feature), neighboursOf(feature)];
  if (!neighbours.length) return null;
  const links = linksByFamily.get(main.family_id);
  const rows = neighbours.map(({ other, similarity, peaks, difference }) => [
    html("a", { href: linkTo(other) }, other.feature_id), answerOf(other), change(difference), signed(other.mz - main.mz, 4), similarity.toFixed(2), peaks,
    mirror && button("Mirror", () => mirror(`feature ${other.feature_id}`), { "aria-label": `Mirror against feature ${other.feature_id}` }),
  ]);
  return section(`Family ${main.family_id}: ${counted(new Set(links.flatMap((link) => link.ends)).size, "compound")} with like spectra`,
    familyFigure(main, links, neighbours.map(({ other }) => other)),
    hint("Click a compound to open it. A thicker line is a higher similarity."),
    tableView(["Neighbour", "Answer", "Differs by", "Shift (Da)", "Similarity", "Peaks", ""], rows, 3));
}
