// Getting text, tables and figures out of the page.
const FEEDBACK_MS = 1500;
const PNG_SCALE = 3;
const LEAST_SIZE = 400;
const SVG_STYLES = [
  "fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "paint-order",
  "font-family", "font-size", "font-style", "font-weight", "text-anchor",
];

function copyButton(label, textOf, attributes = {}) {
  const own = button(label, async () => {
    own.textContent = await navigator.clipboard.writeText(await textOf()).then(() => "Copied", () => "The browser refused");
    setTimeout(() => (own.textContent = label), FEEDBACK_MS);
  }, attributes);
  return own;
}

function download(name, extension, blob) {
  const link = html("a", { href: URL.createObjectURL(blob), download: `${name.replace(/[^\p{L}\p{N}]+/gu, "_")}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// As in the tables beside the page: no spreadsheet will run it.
function tsvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(/[\x00-\x1f\x85\u2028\u2029]+/g, " ").trim().replace(/^(?='*(?:[=@]|[+-](?![0-9.]*$)))/, "'");
  return text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text;
}

// The columns of annotated.tsv, with the first hit, credible or not, before the areas, and the warnings last.
async function asTsv(listed) {
  const { annotated: names, after_areas: later } = data.features;
  const rows = await Promise.all(listed.map(async (feature) =>
    [...names.map((name) => feature[name]), feature.candidates[0]?.[1], feature.first_confidence, ...await areasOf(feature), ...later.map((name) => feature[name]), warningsOf(feature)]));
  const headers = [...names, "first_hit", "first_hit_confidence", ...data.samples.map(([name]) => name), ...later, "warnings"];
  return [headers, ...rows].map((row) => `${row.map(tsvCell).join("\t")}\n`).join("");
}

// The drawing as a file of its own, which has no style sheet.
function standalone(drawing) {
  const copy = drawing.cloneNode(true);
  (function writeStyles(original, clone, inherited) {
    const computed = getComputedStyle(original);
    const own = SVG_STYLES.map((name) => computed.getPropertyValue(name));
    SVG_STYLES.forEach((name, place) => own[place] !== inherited[place] && clone.setAttribute(name, own[place]));
    const cloned = [...clone.children];
    [...original.children].forEach((child, place) => writeStyles(child, cloned[place], own));
  })(drawing, copy, []);
  const { x, y, width, height } = drawing.viewBox.baseVal;
  // A structure is drawn in small units, and would come out as a thumbnail.
  const enlarged = Math.max(1, LEAST_SIZE / Math.max(width, height));
  filled(copy, { width: enlarged * width, height: enlarged * height }, []).prepend(svg("rect", { x, y, width, height, fill: "#fff" }));
  return new XMLSerializer().serializeToString(copy);
}

async function asPng(drawing) {
  const image = html("img", { src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(standalone(drawing))}` });
  await image.decode();
  const canvas = html("canvas", { width: PNG_SCALE * image.naturalWidth, height: PNG_SCALE * image.naturalHeight });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

const saveButtons = (name, drawing) => html("span", { class: "save screen" },
  button("SVG", () => download(name, "svg", new Blob([standalone(drawing)], { type: "image/svg+xml" })), { "aria-label": `Save ${name} as SVG` }),
  button("PNG", async () => download(name, "png", await asPng(drawing)), { "aria-label": `Save ${name} as PNG` }),
);

