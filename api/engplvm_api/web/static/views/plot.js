// Scales and axes. Charts are styled by attributes alone, so an exported one stands alone.

import { svg } from "./dom.js";
import { legendOf } from "./marks.js";
import { FONT, label, LINE_HEIGHT, px, textWidth, wrapped } from "./text.js";

let plotCount = 0;

export function rule(x1, y1, x2, y2, opacity = 0.6) {
  return svg("path", { d: `M${px(x1)} ${px(y1)}L${px(x2)} ${px(y2)}`, stroke: "currentColor", "stroke-opacity": opacity });
}

export function sheet(width, height, ...children) {
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, fill: "currentColor", ...FONT }, children);
}

/** The range of the finite values, widened by a share of itself. */
export function extent(values, margin = 0.05) {
  const finite = values.filter(Number.isFinite);
  if (!finite.length) return [0, 1];
  const [low, high] = [Math.min, Math.max].map((pick) => finite.reduce((best, value) => pick(best, value)));
  const pad = high > low ? margin * (high - low) : Math.max(0.5, 0.01 * Math.abs(low));
  return [low - pad, high + pad];
}

function linearScale([low, high], [start, end]) {
  const slope = (end - start) / (high - low);
  const scale = (value) => start + slope * (value - low);
  return Object.assign(scale, { slope, invert: (pixel) => low + (pixel - start) / slope });
}

/** [value, text] pairs at round values, about `count` of them. */
function ticks({ domain: [low, high], integers }, count) {
  const rough = (high - low) / Math.max(count, 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((factor) => factor * power >= 0.75 * rough), integers ? 1 : 0);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const value = Number(((first + index) * step).toPrecision(12));
    const notation = value && Math.abs(Math.log10(Math.abs(value))) > 7 ? "scientific" : "standard";
    return [value, value.toLocaleString("en", { maximumSignificantDigits: 12, notation }).replace("-", "−")];
  });
}

/**
 * Axes around `marks(x, y)`, which gets the scales. An axis is {domain, title, integers}.
 * The SVG that results has those scales as `scales`.
 */
export function plot({ width, height, x, y, legend = [], description }, marks) {
  const [yTicks, yTitle] = [ticks(y, (height - 50) / 50), wrapped(y.title, height - 40, 3)];
  const left = 14 + LINE_HEIGHT * yTitle.length + textWidth("00", ...yTicks.map(([, text]) => text));
  const right = width - 20;
  const xTitle = wrapped(x.title, right - left, 3);
  const [key, keyHeight] = legendOf(legend, left, right);
  const [top, bottom] = [keyHeight + 8, keyHeight + height - 40];
  const scales = { x: linearScale(x.domain, [left, right]), y: linearScale(y.domain, [bottom, top]) };
  const clip = `plot-${++plotCount}`;
  const centred = { "text-anchor": "middle" };
  const chart = sheet(width, bottom + 26 + LINE_HEIGHT * xTitle.length,
    key,
    ticks(x, (right - left) / 80).map(([value, text]) => [
      rule(scales.x(value), bottom, scales.x(value), bottom + 4),
      label(scales.x(value), bottom + 17, text, centred),
    ]),
    yTicks.map(([value, text]) => [
      rule(left, scales.y(value), right, scales.y(value), 0.08),
      label(left - 6, scales.y(value) + 4, text, { "text-anchor": "end" }),
    ]),
    rule(left, top, left, bottom),
    rule(left, bottom, right, bottom),
    label((left + right) / 2, bottom + 35, xTitle, centred),
    label(0, 0, yTitle, { ...centred, transform: `translate(12 ${px((top + bottom) / 2)})rotate(-90)` }),
    svg("clipPath", { id: clip }, svg("rect", { x: px(left), y: top, width: px(right - left), height: bottom - top })),
    svg("g", { "clip-path": `url(#${clip})` }, marks(scales.x, scales.y)));
  if (description) chart.setAttribute("aria-label", description);
  return Object.assign(chart, { scales });
}
