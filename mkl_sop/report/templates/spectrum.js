function ticks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const values = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) values.push(Number((n * step).toPrecision(10)));
  return values;
}

function peakText({ mz, height, formula, kind, monoisotopic }) {
  const measured = `m/z ${mz.toFixed(4)} · ${height.toPrecision(3)}%`;
  if (monoisotopic) return `${measured} · isotope peak of m/z ${monoisotopic.toFixed(4)}`;
  if (!formula) return `${measured} · ${kind === "precursor" ? kind : "no formula"}`;
  const [ion, error, loss] = formula;
  return `${measured} · ${chemical(ion)} · ${signed(error, 1)} ppm · loss of ${chemical(loss)}`;
}

function spectrumView(detail, reading, hit, width) {
  const precursor = detail.feature.precursor_mz;
  const peaks = detail.mz.map((mz, n) => {
    const formula = reading?.formulas[n];
    return { n, mz, height: detail.intensity[n], formula, kind: formula ? "explained" : "unexplained" };
  });
  const isotopes = (detail.isotopes ?? []).map(([mz, height, monoisotopic]) => ({ mz, height, monoisotopic, kind: "isotope" }));
  peaks.push(...isotopes, { mz: precursor, height: detail.precursor_intensity, kind: "precursor" });
  peaks.sort((one, other) => one.mz - other.mz);
  const [height, left, right, top, base] = [275, 46, width - 12, 92, 240];
  const margin = Math.max(5, 0.03 * (peaks.at(-1).mz - peaks[0].mz));
  const whole = [peaks[0].mz - margin, peaks.at(-1).mz + margin];
  let [range, visible, active, dragFrom] = [whole, [], null, null];
  const x = (mz) => left + ((mz - range[0]) / (range[1] - range[0])) * (right - left);
  const tip = html("div", { class: "tip", role: "status" });
  const label = "Spectrum. The arrow keys step through its peaks.";
  const plot = svg("svg", { viewBox: `0 0 ${width} ${height}`, tabindex: 0, role: "img", "aria-label": label });

  function draw() {
    visible = peaks.filter((peak) => peak.mz >= range[0] && peak.mz <= range[1]);
    // The precursor often dwarfs the fragments, which are the evidence.
    const tallest = Math.max(0, ...visible.map((peak) => (peak.kind === "precursor" ? 0 : peak.height))) || 100;
    const y = (value) => Math.max(24, base - (value / tallest) * (base - top));
    const labelled = [];
    for (const peak of visible.filter((one) => one.formula).sort((one, other) => other.height - one.height)) {
      const isNear = (other, reach) => Math.abs(x(other.mz) - x(peak.mz)) < reach;
      const crossesLabel = labelled.some((other) => isNear(other, 12));
      const crossesPeak = visible.some((other) => isNear(other, 6) && y(other.height) < y(peak.height) - 5);
      if (labelled.length < width / 34 && !crossesLabel && !crossesPeak) labelled.push(peak);
    }
    for (const peak of visible) {
      peak.line = svg("line", { class: peak.kind, x1: x(peak.mz), x2: x(peak.mz), y1: base, y2: Math.min(base - 1.5, y(peak.height)) });
    }
    plot.replaceChildren();
    filled(plot, {}, [
      svg("path", { class: "axis", d: `M${left} ${top}V${base}H${right}` }),
      ticks(...range, width / 90).map((mz) => [
        svg("path", { class: "axis", d: `M${x(mz)} ${base}v4` }),
        svg("text", { x: x(mz), y: base + 17, "text-anchor": "middle" }, mz),
      ]),
      ticks(0, tallest, 4).map((value) => svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, value)),
      svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle", "font-style": "italic" }, "m/z"),
      svg("text", { transform: `translate(10 ${(top + base) / 2}) rotate(-90)`, "text-anchor": "middle" }, "Intensity (%)"),
      visible.map((peak) => peak.line),
      visible.filter((peak) => peak.kind === "precursor").map((peak) => svg("path", { d: `M${x(peak.mz)} ${y(peak.height) - 3}l-4 -8h8z` })),
      visible.filter((peak) => y(peak.height) === 24).map((peak) => svg("path", { class: "cut", d: `M${x(peak.mz) - 5} 50l10 -4` })),
      labelled.map((peak) => svg("text", { transform: `translate(${x(peak.mz) + 4} ${y(peak.height) - 4}) rotate(-90)` }, chemical(peak.formula[0]))),
    ]);
  }

  function point(peak) {
    active?.line.classList.remove("active");
    active = peak;
    tip.replaceChildren();
    if (!peak) return;
    tip.append(peakText(peak), pieceView(hit, peak.n) ?? "");
    peak.line.classList.add("active");
    const centre = (x(peak.mz) / width) * plot.clientWidth;
    tip.style.left = `${Math.max(0, Math.min(centre - tip.offsetWidth / 2, plot.clientWidth - tip.offsetWidth))}px`;
  }

  function zoom(to) {
    point(null);
    range = to;
    draw();
  }

  function mzAt(event) {
    const at = ((event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth) * width;
    return range[0] + ((at - left) / (right - left)) * (range[1] - range[0]);
  }

  filled(plot, {
    onpointermove(event) {
      const distance = (peak) => Math.abs(x(peak.mz) - x(mzAt(event))) - peak.height / 50;
      point(visible.filter((peak) => distance(peak) < 14).sort((one, other) => distance(one) - distance(other))[0]);
    },
    onpointerleave: () => point(null),
    onblur: () => point(null),
    onpointerdown: (event) => (dragFrom = mzAt(event)),
    onpointerup(event) {
      const ends = [dragFrom ?? mzAt(event), mzAt(event)].sort((one, other) => one - other);
      dragFrom = null;
      if (x(ends[1]) - x(ends[0]) > 8 && ends[1] - ends[0] > 0.01) zoom(ends);
    },
    ondblclick: () => zoom(whole),
    onkeydown(event) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) point(visible.at(active ? (visible.indexOf(active) + step) % visible.length : Math.min(step, 0)));
      if (event.key === "Escape") zoom(whole);
    },
  }, []);
  draw();
  const explained = peaks.filter((peak) => peak.formula).length;
  return [
    quiet(
      key("explained", `${explained} with a formula`), key("unexplained", `${detail.mz.length - explained} unexplained`),
      isotopes.length > 0 && key("isotope", `${isotopes.length} isotope peaks`), "\u2003▼\u00a0precursor",
      html("span", { class: "screen" }, " · Point at a peak for its values. Drag to zoom, double-click to go back."),
    ),
    html("div", { class: "spectrum" }, plot, tip),
  ];
}

