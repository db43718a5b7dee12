// The three kinds of chart: bars, lines and points.

import { svg } from "./dom.js";
import { COLOURS, extent, label, marker, plot, px, rule, sheet, shortened, styleOf, textWidth } from "./plot.js";

const BAR_STEP = 24;

/** Bars {name, value, text}, one under the other. `full` is the value that fills the width. */
export function barChart(width, bars, full = Math.max(...bars.map((bar) => bar.value))) {
  const names = bars.map((bar) => shortened(bar.name, 0.6 * width));
  const left = 10 + textWidth(...names);
  const room = width - left - 10 - textWidth(...bars.map((bar) => bar.text));
  const height = bars.length * BAR_STEP + 4;
  const chart = sheet(width, height,
    bars.map((bar, index) => {
      const [y, length] = [2 + index * BAR_STEP, px((room * bar.value) / (full || 1))];
      return [
        label(left - 7, y + 16, names[index], { "text-anchor": "end" }),
        svg("rect", { x: px(left), y: y + 4, width: length, height: 16, fill: COLOURS[0] }),
        label(left + length + 5, y + 16, bar.text),
      ];
    }),
    rule(left, 0, left, height));
  chart.setAttribute("aria-label", bars.map((bar) => `${bar.name}: ${bar.text}`).join(", "));
  return chart;
}

/** Series {name, points: [[x, y, error]]}. A point with no y is left out. */
export function lineChart({ width, height, x, y, series, dots = false, thin = false }) {
  const lines = series.map(({ name, points }, index) => ({
    text: name,
    points: points.filter(([, value]) => value != null),
    ...styleOf(index),
  }));
  const all = lines.flatMap((line) => line.points);
  const axes = {
    x: { domain: extent(all.map(([at]) => at), dots ? 0.06 : 0), integers: true, title: x },
    y: { domain: extent(all.flatMap(([, value, error]) => [value - (error ?? 0), value + (error ?? 0)])), title: y },
  };
  const stroke = thin ? { "stroke-width": 0.8, "stroke-opacity": 0.75 } : { "stroke-width": 1.6 };
  return plot({ width, height, ...axes, legend: lines.filter((line) => line.text) }, (toX, toY) =>
    lines.map((line) => {
      const pen = { fill: "none", stroke: line.colour, "stroke-linejoin": "round", ...stroke };
      const points = line.points.map(([at, value]) => `${px(toX(at))},${px(toY(value))}`).join(" ");
      const dot = ([at, value, error]) => [
        error > 0 && svg("path", { d: `M${px(toX(at))} ${px(toY(value - error))}V${px(toY(value + error))}`, ...pen }),
        marker(toX(at), toY(value), 3.5, line),
      ];
      return [svg("polyline", { points, ...pen }), dots && line.points.map(dot)];
    }));
}

/** An axis is {title, values, sd, domain}. `rows` index its values, and `style(row)` marks each. */
export function scatterChart({ width, height, x, y, rows, style, legend, ringed = [] }) {
  const size = px(Math.max(1.6, Math.min(4, 0.1 * Math.sqrt((width * height) / rows.length))));
  const haze = Math.min(0.5, 5 / Math.sqrt(rows.length)).toFixed(3);
  const axis = (given) => ({ ...given, domain: given.domain ?? extent(given.values) });
  const description = `${rows.length} rows, by ${x.title} and ${y.title}`;
  return plot({ width, height, x: axis(x), y: axis(y), legend, description }, (toX, toY) => {
    const radius = (sd, scale, row) => px(Math.max(1, (sd?.[row] ?? 0) * Math.abs(scale.slope)));
    const centre = (row) => ({ cx: px(toX(x.values[row])), cy: px(toY(y.values[row])) });
    const ellipse = (row) =>
      svg("ellipse", { ...centre(row), rx: radius(x.sd, toX, row), ry: radius(y.sd, toY, row), fill: style(row).colour });
    return [
      // The group's own opacity keeps a pile of ellipses from hiding the points.
      (x.sd || y.sd) && svg("g", { opacity: 0.35, "fill-opacity": haze }, rows.map(ellipse)),
      svg("g", { class: "points", "fill-opacity": 0.85 },
        rows.map((row) => marker(toX(x.values[row]), toY(y.values[row]), size, style(row)))),
      ringed.map((row) => svg("circle", { ...centre(row), r: 8, fill: "none", stroke: "currentColor", "stroke-width": 1.5 })),
    ];
  });
}
