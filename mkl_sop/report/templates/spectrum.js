// A feature's spectrum, alone or mirrored against a library's or a predicted one.
const MIRROR_TOLERANCE = 0.01;
const NARROWEST_ZOOM = 0.02;
const STRONG_PERCENT = 20;
const SPECTRUM_HINT = "Point at a peak for its values. Drag to zoom, double-click to go back. "
  + "Keys: ← → step through the peaks, Shift+← → through the strong ones, + and − zoom, Esc shows all.";

function peakText({ mz, height, formula, kind, monoisotopic, source, absence }) {
  const measured = `m/z ${mz.toFixed(4)} · ${height.toPrecision(3)}%`;
  if (source) return joined(measured, source, { shared: "measured too", shifted: "measured with the precursors' shift" }[kind] ?? absence);
  if (monoisotopic) return `${measured} · isotope peak of m/z ${monoisotopic.toFixed(4)}`;
  if (!formula) return `${measured} · ${kind === "precursor" ? kind : "no formula"}`;
  const [ion, error, loss] = formula;
  return `${measured} · ${chemical(ion)} · ${signed(error, 1)} ppm · loss of ${chemical(loss)}`;
}

function measuredPeaks(detail, reading) {
  const fragments = detail.mz.map((mz, n) => {
    const formula = reading?.formulas[n];
    return { n, mz, height: detail.intensity[n], formula, kind: formula ? "explained" : "unexplained" };
  });
  const isotopes = (detail.isotopes ?? []).map(([mz, height, monoisotopic]) => ({ mz, height, monoisotopic, kind: "isotope" }));
  const precursor = { mz: detail.feature.precursor_mz, height: detail.precursor_intensity, kind: "precursor" };
  return [...fragments, ...isotopes, precursor].sort((first, second) => first.mz - second.mz);
}

// What the spectrum can be mirrored against. The first is the default.
function mirrorsOf(detail, hit) {
  const matches = (detail.matches ?? []).map((match, place) => ({
    key: `match ${place}`, source: match.is_predicted ? "predicted library" : "library", peaks: match.peaks, similarity: match.similarity,
    label: `${match.is_predicted ? "Predicted library" : "Library"}: ${match.name} ${match.adduct}, similarity ${match.similarity.toFixed(2)}`,
  }));
  const predicted = hit?.predicted?.length && { source: "predicted", peaks: hit.predicted, label: `Predicted for no. ${hit.rank}: ${hitName(hit)}` };
  const own = matches[hit?.match];
  return [...new Set([own?.similarity > 0 && own, predicted, ...matches, ...detail.ofFamily, { source: "none", label: "Nothing" }])].filter(Boolean);
}

// The strongest peaks with a formula whose labels cross neither each other nor a taller peak.
function labelledPeaks(peaks, x, y) {
  const labelled = [];
  for (const peak of descending(peaks.filter((own) => own.formula), (own) => own.height)) {
    const isNear = (other, reach) => Math.abs(x(other.mz) - x(peak.mz)) < reach;
    const crossesLabel = labelled.some((other) => isNear(other, 12));
    const crossesPeak = peaks.some((other) => isNear(other, 6) && y(other.height) < y(peak.height) - 5);
    if (labelled.length < (x.end - x.start) / 34 && !crossesLabel && !crossesPeak) labelled.push(peak);
  }
  return labelled;
}

function spectrumLegend(peaks, mirrored, width) {
  const entry = (kind, text) => {
    const count = [...peaks, ...mirrored].filter((peak) => peak.kind === kind).length;
    return count > 0 && [svg("path", { class: kind, d: "M-7 0H7" }), `${count} ${text}`];
  };
  return legend([
    entry("explained", "with a formula"), entry("unexplained", "unexplained"), entry("isotope", "of isotopes"),
    [svg("path", { d: "M0 4l-4 -8h8z" }), "precursor"],
    entry("shared", `${mirrored[0]?.source} and measured`), entry("shifted", "shifted as the precursor is"), entry("unshared", "only in the mirror"),
  ], 0, width);
}

// `kept` holds the zoom, which lasts while candidates and mirrors change.
function spectrumFigure(detail, reading, hit, mirror, kept) {
  const peaks = measuredPeaks(detail, reading);
  const isMeasured = (mz) => peaks.some((peak) => Math.abs(peak.mz - mz) <= MIRROR_TOLERANCE);
  const shift = detail.feature.precursor_mz - (mirror.precursor ?? NaN);
  // Of the peaks that are not scored, the evidence keeps those that a prediction or a library has.
  const absence = (mz) => (mirror.precursor || !detail.left_out ? "not among the scored peaks"
    : detail.left_out.includes(mz) ? "measured, but left out of the score" : "not measured");
  const mirrored = (mirror.peaks ?? []).map(([mz, height]) => ({
    mz, height, source: mirror.source, absence: absence(mz), kind: isMeasured(mz) ? "shared" : isMeasured(mz + shift) ? "shifted" : "unshared",
  }));
  const everything = padded([...peaks, ...mirrored].map((peak) => peak.mz), 5);
  let x, base, band, above, below, active, dragFrom;

  function draw(width) {
    x = scale(kept.zoom ?? everything, [48, width - 14]);
    [above, below] = [peaks, mirrored].map((side) => side.filter((peak) => peak.mz >= x.low && peak.mz <= x.high));
    const [top, keys] = spectrumLegend(peaks, mirrored, width);
    const [ceiling, reach] = [top + 14, mirrored.length ? 105 : 150];
    base = ceiling + 58 + reach;
    const bottom = mirrored.length ? base + reach + 22 : base;
    // The precursor often dwarfs the fragments, which are the evidence.
    const tallest = (side) => highest(side.map((peak) => (peak.kind === "precursor" ? 0 : peak.height))) || 100;
    const [up, down] = [scale([0, tallest(above)], [base, base - reach]), scale([0, tallest(below)], [base, base + reach])];
    const y = (height) => Math.max(ceiling, Math.min(base - 1.5, up(height)));
    const line = (peak, end) => (peak.line = svg("line", { class: peak.kind, x1: x(peak.mz), x2: x(peak.mz), y1: base, y2: end }));
    band = svg("rect", { class: "band", y: top, height: bottom - top });
    return [
      bottom + 38, keys, band, xAxis(x, bottom, "m/z"), yAxis(up, x.start),
      axisTitle("Intensity (%)", { transform: `translate(11 ${mirrored.length ? base : base - reach / 2}) rotate(-90)` }),
      mirrored.length > 0 && [
        yAxis(down, x.start, "", (value) => value || ""), svg("path", { class: "axis", d: `M${x.start} ${bottom}V${base}H${x.end}` }),
        below.map((peak) => line(peak, Math.max(base + 1.5, down(peak.height)))),
        svg("text", { class: "faint", x: x.start + 6, y: bottom - 6 }, fitted(mirror.label, x.end - x.start)),
      ],
      above.map((peak) => [
        line(peak, y(peak.height)),
        peak.kind === "precursor" && svg("path", { d: `M${x(peak.mz)} ${y(peak.height) - 3}l-4 -8h8z` }),
        y(peak.height) === ceiling && svg("path", { class: "cut", d: `M${x(peak.mz) - 5} ${ceiling + 26}l10 -4` }),
      ]),
      labelledPeaks(above, x, y).map((peak) =>
        svg("text", { transform: `translate(${x(peak.mz) + 4} ${y(peak.height) - 4}) rotate(-90)` }, chemical(peak.formula[0]))),
    ];
  }

  function point(peak) {
    active?.line.classList.remove("active");
    active = peak;
    if (!peak) return figure.hideTip();
    peak.line.classList.add("active");
    figure.showTipOutside(x(peak.mz), peakText(peak), fragmentStructureView(hit, peak.n));
  }

  function zoom(range) {
    if (range && range[1] - range[0] < NARROWEST_ZOOM) return;
    kept.zoom = range && range[1] - range[0] < everything[1] - everything[0] ? range : null;
    figure.redraw();
    point(above.includes(active) ? active : null);
  }

  function zoomBy(factor) {
    const centre = (active ?? descending(above, (peak) => peak.height)[0])?.mz ?? (x.low + x.high) / 2;
    zoom([x.low, x.high].map((end) => centre + factor * (end - centre)));
  }

  function step(direction, onlyStrong) {
    const fragments = above.filter((peak) => peak.kind !== "precursor");
    const least = (STRONG_PERCENT / 100) * highest(fragments.map((peak) => peak.height));
    const stops = onlyStrong ? fragments.filter((peak) => peak.height >= least) : [...above];
    if (direction < 0) stops.reverse();
    point(stops.find((peak) => active && direction * (peak.mz - active.mz) > 0) ?? stops[0]);
  }

  const across = (event) => Math.max(x.start, Math.min(x.end, figure.pointerAt(event)[0]));

  function follow(event) {
    const at = across(event);
    if (dragFrom) filled(band, { x: Math.min(at, dragFrom), width: Math.abs(at - dragFrom) }, []);
    const side = mirrored.length && figure.pointerAt(event)[1] > base ? below : above;
    const nearness = (peak) => peak.height / 50 - Math.abs(x(peak.mz) - at);
    point(descending(side.filter((peak) => nearness(peak) > -14), nearness)[0]);
  }

  const figure = figureView(`the spectrum of ${detail.feature.feature_id}`, draw, {
    class: "spectrum", tabindex: 0, "aria-description": SPECTRUM_HINT,
    onpointerdown(event) {
      if (event.button !== 0) return;
      dragFrom = across(event);
      figure.plot.setPointerCapture(event.pointerId);
      follow(event);
    },
    onpointermove: follow,
    onpointerup(event) {
      const ends = [dragFrom ?? across(event), across(event)].sort((first, second) => first - second);
      if (ends[1] - ends[0] > 8) zoom(ends.map(x.valueAt));
    },
    onlostpointercapture() {
      dragFrom = null;
      band.setAttribute("width", 0);
    },
    onpointerleave: (event) => event.pointerType === "touch" || point(null),
    onblur: () => point(null),
    ondblclick: () => zoom(null),
    onkeydown(event) {
      const action = {
        ArrowLeft: () => step(-1, event.shiftKey), ArrowRight: () => step(1, event.shiftKey),
        "+": () => zoomBy(0.5), "=": () => zoomBy(0.5), "-": () => zoomBy(2), Escape: () => zoom(null),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    },
  });
  return figure;
}

// Accounts for every peak of the file.
function peakCounts({ feature, mz }) {
  const removed = Object.entries(data.cleaning).map(([step, what]) => [feature[`n_${step}`] ?? 0, what]);
  const rest = feature.n_peaks - mz.length - sum(removed.map(([count]) => count));
  const others = feature.n_spectra > 1 ? "the precursor, the weakest, and repeats between spectra" : "the precursor, what lies above it, and the weakest";
  const leftOut = [...removed, [rest, others]].filter(([count]) => count > 0).map(([count, what]) => `${what} (${whole(count)})`);
  return `${whole(mz.length)} of the ${counted(feature.n_peaks, "peak")} in ${counted(feature.n_spectra, "spectrum", "spectra")} `
    + `${mz.length === 1 ? "is" : "are"} scored.${leftOut.length ? ` Left out: ${leftOut.join("; ")}.` : ""}`;
}

// `view` holds a `spectrumView`.
function mirrorAgainst(view, source) {
  const choice = view.querySelector("select");
  choice.selectedIndex = [...choice.options].findIndex((option) => option.dataset.source === source);
  choice.dispatchEvent(new Event("change"));
  choice.focus({ preventScroll: true });
  view.scrollIntoView({ block: "nearest" });
}

// The mirror stays while candidates change. Only a prediction follows the candidate.
function spectrumView(detail, reading, hit, kept) {
  const [mirrors, keyOf] = [mirrorsOf(detail, hit), (mirror) => mirror.key ?? mirror.source];
  const chosen = mirrors.find((mirror) => keyOf(mirror) === kept.mirror) ?? mirrors[0];
  kept.mirror ??= keyOf(chosen);
  let figure = spectrumFigure(detail, reading, hit, chosen, kept);
  function chooseMirror(event) {
    const mirror = mirrors[event.target.selectedIndex];
    kept.mirror = keyOf(mirror);
    figure.replaceWith((figure = spectrumFigure(detail, reading, hit, mirror, kept)));
    figure.redraw();
  }
  return [
    mirrors.length > 1 && html("label", { class: "choice screen" }, "Mirror against",
      html("select", { onchange: chooseMirror }, mirrors.map((mirror) => html("option", { "data-source": mirror.source, ...(mirror === chosen && { selected: "" }) }, mirror.label)))),
    figure, quiet(peakCounts(detail)), hint(SPECTRUM_HINT),
  ];
}

