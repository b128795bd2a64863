// Structures, with marks on their atoms.
const largestMark = (lists) => highest(lists.flat().map((mark) => Math.abs(mark ?? 0)), 0.05);

function boxAround(points, margin) {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => padded(points.map((point) => point[axis]), margin));
  return [left, top, right - left, bottom - top];
}

// Raised atoms are discs and lowered ones rings, so the marks also work in grey. `picked` atoms are highlighted.
function moleculeView(hit, { marks = [], largest = 1, picked = [], isCropped = false } = {}) {
  if (!hit.shapes) return quiet(hit.smiles);
  const lengths = hit.bonds.map(([first, second]) => Math.hypot(...hit.atoms[first].map((at, axis) => at - hit.atoms[second][axis])));
  const bond = lengths.length ? Math.min(...lengths) : 26;
  const lines = svg("g", {});
  lines.innerHTML = hit.shapes; // Drawn by RDKit from the standardised structure.
  const strokes = [...picked.map((atom) => [atom, atom]), ...hit.bonds.filter((ends) => ends.every((end) => picked.includes(end)))];
  const box = isCropped ? boxAround(hit.atoms, 1.3 * bond) : [0, 0, ...data.drawing];
  return svg("svg", { class: "molecule", viewBox: box.join(" "), "stroke-width": Math.min(1.3, bond / 12), role: "img", "aria-label": hit.smiles },
    picked.length > 0 && svg("path", {
      class: "picked", "stroke-width": 0.6 * bond, d: strokes.map(([first, second]) => `M${hit.atoms[first]}L${hit.atoms[second]}`).join(""),
    }),
    marks.map((mark, atom) => Math.abs(mark) > 0.06 * largest && svg("circle", {
      class: mark > 0 ? "raised" : "lowered", cx: hit.atoms[atom][0], cy: hit.atoms[atom][1],
      r: 0.45 * bond * Math.sqrt(Math.abs(mark) / largest), opacity: 0.8,
    })),
    lines,
  );
}

const cleavesTo = (hit, peak) => (hit?.pieces?.[peak] ?? "0") !== "0";

// The structure, with the fragment structure that most likely gave this peak.
function fragmentStructureView(hit, peak) {
  if (!cleavesTo(hit, peak) || !hit.shapes) return null;
  const bits = BigInt(`0x${hit.pieces[peak]}`);
  return moleculeView(hit, { picked: [...hit.atoms.keys()].filter((atom) => (bits >> BigInt(atom)) & 1n) });
}

