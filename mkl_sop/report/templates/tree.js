// The fragmentation tree.
const TREE_NODES = 12;

// The strongest fragments, and all that lead to them.
function leadingNodes(nodes, most) {
  const kept = new Set([nodes[0]]);
  for (let node of descending(nodes, (own) => own.height).slice(0, most)) {
    for (; !kept.has(node); node = nodes[node.parent]) kept.add(node);
  }
  return nodes.filter((node) => kept.has(node));
}

function treeView(name, tree, most = TREE_NODES) {
  const all = tree.map(([formula, mz, height, parent, loss]) => ({ formula, mz, height, parent, loss }));
  const nodes = leadingNodes(all, most);
  const label = 5.6 * tree[0][0].length + 36;
  const [column, row] = [Math.max(132, label + 34), 44];
  let rows = 0;
  (function place(node, depth) {
    const children = nodes.slice(1).filter((other) => all[other.parent] === node);
    children.forEach((child) => place(child, depth + 1));
    node.x = label / 2 + depth * column;
    node.y = children.length ? children[0].y : 16 + rows++ * row;
  })(nodes[0], 0);
  const [width, height] = [Math.max(...nodes.map((node) => node.x)) + label / 2, rows * row + 2];
  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height, role: "img", "aria-label": "Fragmentation tree", "text-anchor": "middle" },
    nodes.slice(1).map(({ x, y, parent, loss }) => {
      const from = all[parent];
      return [
        svg("path", { d: from.y === y ? `M${from.x} ${y}H${x}` : `M${from.x + label / 2} ${from.y}V${y}H${x}` }),
        svg("text", { class: "faint", x: x - (column - label / 2 + 10) / 2, y: y - 6 }, `−${chemical(loss)}`),
      ];
    }),
    nodes.map(({ x, y, formula, mz, height: share }, n) => svg("g", {},
      svg("title", {}, n ? `${share}% of the base peak` : "precursor"),
      svg("circle", { cx: x, cy: y, r: n ? 3 + 0.55 * Math.sqrt(share) : 6, fill: n ? "#0072b2" : "#1c2430" }),
      svg("text", { x, y: y + 21 }, chemical(formula), svg("tspan", { class: "faint" }, ` ${mz.toFixed(0)}`)),
    )),
  );
  function showAll() {
    const full = treeView(name, tree, all.length);
    view.replaceWith(full);
    full.querySelector(".scroll").focus({ preventScroll: true });
  }
  const view = html("figure", { class: "tree" },
    html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Fragmentation tree" }, drawing),
    saveButtons(name, drawing),
    nodes.length < all.length && quiet(`${nodes.length - 1} of ${all.length - 1} fragments. `, button("Show all", showAll)),
  );
  return view;
}

