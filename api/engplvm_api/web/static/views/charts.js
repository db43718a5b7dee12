// Bars, heat maps, lines and points. Each chart has `lines()`, the numbers that it drew, for a CSV.

import { svg } from "./dom.js";
import { fixed } from "./format.js";
import { colourOn, COLOURS, legendOf, marker, SIGNED, styleOf } from "./marks.js";
import { extent, plot, rule, sheet } from "./plot.js";
import { label, LINE_HEIGHT, px, textWidth, wrapped } from "./text.js";

const WIDEST_CELL = 90;
const NUMBERED_CELL = 34; // the narrowest that has room for its number

/** Names one under the other, from `top`. Each row is {top, height, label}. */
function namedRows(names, room, top, padding) {
  const broken = names.map((name) => wrapped(name, room));
  const left = 10 + textWidth(...broken.flat());
  let bottom = top;
  const rows = broken.map((lines) => {
    const row = { top: bottom, height: padding + lines.length * LINE_HEIGHT };
    bottom += row.height;
    return { ...row, label: label(left - 7, row.top + padding / 2 + 11, lines, { "text-anchor": "end" }) };
  });
  return { left, rows, bottom };
}

/** Bars {name, value, text}. `headings` name the first two, and `full` is the value that fills the width. */
export function barChart(width, bars, headings, full = Math.max(...bars.map((bar) => bar.value))) {
  const { left, rows, bottom } = namedRows(bars.map((bar) => bar.name), 0.55 * width, 2, 10);
  const room = width - left - 10 - textWidth(...bars.map((bar) => bar.text));
  const chart = sheet(width, bottom + 2,
    bars.map((bar, index) => {
      const [middle, length] = [rows[index].top + rows[index].height / 2, px((room * bar.value) / (full || 1))];
      return [
        rows[index].label,
        svg("rect", { x: px(left), y: middle - 8, width: length, height: 16, fill: COLOURS[0] }),
        label(left + length + 5, middle + 4, bar.text),
      ];
    }),
    rule(left, 0, left, bottom + 2));
  chart.setAttribute("aria-label", bars.map((bar) => `${bar.name}: ${bar.text}`).join(", "));
  return Object.assign(chart, { lines: () => [headings, ...bars.map((bar) => [bar.key ?? bar.name, bar.value])] });
}

/** Signed `values`, given axis by axis, of the columns that have these `names`. */
export function heatMap(width, names, values) {
  const high = Math.max(1, ...values.flat().map(Math.abs));
  const ramp = { stops: SIGNED, low: -high, high };
  const [key, keyHeight] = legendOf([{ ramp }], 0, width);
  const { left, rows, bottom } = namedRows(names, 0.4 * width, keyHeight + 22, 6);
  const step = Math.min(WIDEST_CELL, (width - left) / values.length);
  const centred = (axis, y, text, fill) => label(left + (axis + 0.5) * step, y, text, { "text-anchor": "middle", fill });
  const cell = (axis, { top, height }, value) => [
    svg("rect", { class: "cell", x: px(left + axis * step), y: top, width: px(step - 1), height: height - 1, fill: colourOn(ramp, value) }),
    step >= NUMBERED_CELL && centred(axis, top + height / 2 + 4, fixed(value), Math.abs(value) > 0.75 * high ? "#fff" : "#000"),
  ];
  const titles = values.map((_, axis) => `Axis ${axis + 1}`);
  const everyNth = Math.ceil(textWidth("00") / step);
  const chart = sheet(width, bottom + 2,
    key,
    titles.map((title, axis) =>
      axis % everyNth === 0 && centred(axis, keyHeight + 16, step > textWidth(titles.at(-1)) ? title : String(axis + 1))),
    rows.map((row, column) => [row.label, values.map((ofAxis, axis) => cell(axis, row, ofAxis[column]))]));
  const lines = () => [["Column", ...titles], ...names.map((name, column) => [name, ...values.map((ofAxis) => ofAxis[column])])];
  return Object.assign(chart, { lines });
}

/**
 * Series {name, points: [[x, y, low, high]]}, in which a point with no y is left out. `spread` names
 * low and high, which are bars if `dots` and otherwise a band. `guides` are upright lines {at, text}.
 */
export function lineChart({ width, height, x, y, series, of = "Series", spread = [], guides = [], dots = false, thin = false }) {
  const curves = series.map(({ name, points }, index) => ({
    text: name,
    points: points.filter(([, value]) => value != null),
    ...styleOf(index),
  }));
  const all = curves.flatMap((curve) => curve.points);
  const axes = {
    x: { domain: extent(all.map(([at]) => at), dots ? 0.06 : 0), ...x },
    y: { domain: extent(all.flatMap(([, ...heights]) => heights)), ...y },
  };
  const stroke = thin ? { "stroke-width": 0.8, "stroke-opacity": 0.75 } : { "stroke-width": 1.6 };
  const chart = plot({ width, height, ...axes, legend: thin ? [] : curves.filter((curve) => curve.text) }, (toX, toY) => {
    const joined = (points, part) => points.map((point) => `${px(toX(point[0]))},${px(toY(point[part]))}`).join(" ");
    const [low, high] = axes.y.domain.map(toY);
    const guide = ({ at, text }) => {
      const side = toX(at) > width / 2 ? -1 : 1;
      return [rule(toX(at), low, toX(at), high, 0.3), label(toX(at) + 5 * side, low - 6, text, { "text-anchor": side < 0 ? "end" : "start" })];
    };
    return [
      guides.map(guide),
      curves.map((curve) => {
        const pen = { fill: "none", stroke: curve.colour, "stroke-linejoin": "round", ...stroke };
        const bounded = curve.points.filter((point) => point[2] != null && point[3] != null);
        const bar = ([at, , from, to]) => svg("path", { d: `M${px(toX(at))} ${px(toY(from))}V${px(toY(to))}`, ...pen });
        const band = () =>
          svg("polygon", { points: `${joined(bounded, 2)} ${joined(bounded.toReversed(), 3)}`, fill: curve.colour, "fill-opacity": 0.18 });
        return [
          dots ? bounded.map(bar) : bounded.length > 0 && band(),
          svg("polyline", { points: joined(curve.points, 1), ...pen }),
          dots && curve.points.map(([at, value]) => marker(toX(at), toY(value), 3.5, curve)),
        ];
      }),
    ];
  });
  const named = curves.some((curve) => curve.text);
  const lines = () => [
    [...(named ? [of] : []), x.title, y.title, ...spread],
    ...curves.flatMap(({ text, points }) => points.map((point) => [...(named ? [text] : []), ...point.slice(0, 2 + spread.length)])),
  ];
  return Object.assign(chart, { lines });
}

/**
 * Points {id, x, y, xSd, ySd, style, value, ringed}, where `value` is what the colour stands for and
 * `colour` names it. Those within the axes' domains are drawn, and kept as the chart's `points`.
 */
export function scatterChart({ width, height, x, y, points: all, colour, legend, diagonal = false, id = "Id" }) {
  const axes = { x: { ...x, domain: x.domain ?? extent(all.map((point) => point.x)) }, y: { ...y, domain: y.domain ?? extent(all.map((point) => point.y)) } };
  const within = (value, { domain: [low, high] }) => value != null && low <= value && value <= high;
  const points = all.filter((point) => within(point.x, axes.x) && within(point.y, axes.y));
  const [xSpread, ySpread] = ["xSd", "ySd"].map((side) => points.some((point) => point[side] != null));
  const size = px(Math.max(1.6, Math.min(4, 0.1 * Math.sqrt((width * height) / points.length))));
  const haze = Math.min(0.5, 5 / Math.sqrt(points.length)).toFixed(3);
  const description = `${points.length} rows, by ${x.title} and ${y.title}`;
  const chart = plot({ width, height, ...axes, legend, description }, (toX, toY) => {
    const radius = (sd, scale) => px(Math.max(1, (sd ?? 0) * Math.abs(scale.slope)));
    const centre = (point) => ({ cx: px(toX(point.x)), cy: px(toY(point.y)) });
    const ellipse = (point) =>
      svg("ellipse", { ...centre(point), rx: radius(point.xSd, toX), ry: radius(point.ySd, toY), fill: point.style.colour });
    const ring = (point) => svg("circle", { ...centre(point), r: 8, fill: "none", stroke: "currentColor", "stroke-width": 1.5 });
    return [
      diagonal && rule(...axes.x.domain.flatMap((end) => [toX(end), toY(end)]), 0.3),
      // The group's own opacity keeps a pile of ellipses from hiding the points.
      (xSpread || ySpread) && svg("g", { opacity: 0.35, "fill-opacity": haze }, points.map(ellipse)),
      svg("g", { class: "points", "fill-opacity": 0.85 }, points.map((point) => marker(toX(point.x), toY(point.y), size, point.style))),
      points.filter((point) => point.ringed).map(ring),
    ];
  });
  const columns = [
    [id, "id"], [x.title, "x"], xSpread && [`${x.title} sd`, "xSd"], [y.title, "y"], ySpread && [`${y.title} sd`, "ySd"], colour && [colour, "value"],
  ].filter(Boolean);
  const lines = () => [columns.map(([heading]) => heading), ...points.map((point) => columns.map(([, part]) => point[part]))];
  return Object.assign(chart, { points, lines });
}
