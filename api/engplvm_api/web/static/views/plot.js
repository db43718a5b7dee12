// Scales, axes and legends. Charts are styled by attributes alone, so an exported one stands alone.

import { html, svg } from "./dom.js";

// Okabe and Ito's colours, which colour-blind readers can tell apart, with a violet for the yellow.
export const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7b52ab"];
const GREY = "#8b929c";
const FONT = { "font-family": "Helvetica, Arial, sans-serif", "font-size": 12 };

// Seven colours and six shapes give 42 distinct markers.
const SHAPES = [
  "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  "M0-1.25L1.2 .9H-1.2Z",
  "M-.9-.9H.9V.9H-.9Z",
  "M0-1.3L1.3 0L0 1.3L-1.3 0Z",
  "M0 1.25L1.2-.9H-1.2Z",
  "M-.4-1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z",
];
const LEGEND_ENTRIES = 24;
const LEGEND_LINE = 18;

const ruler = Object.assign(html("canvas").getContext("2d"), { font: `${FONT["font-size"]}px ${FONT["font-family"]}` });
let plotCount = 0;

/** The width of the widest text, with some room for a viewer that has another font. */
export function textWidth(...texts) {
  return 1.06 * Math.max(...texts.map((text) => ruler.measureText(text).width));
}

export function shortened(text, width) {
  if (textWidth(text) <= width) return text;
  const characters = [...text].slice(0, 100);
  while (characters.length > 1 && textWidth(`${characters.join("")}…`) > width) characters.pop();
  return `${characters.join("")}…`;
}

/** Pixels, without the digits that only lengthen the file. */
export function px(value) {
  return Math.round(value * 10) / 10;
}

export function styleOf(index) {
  if (index < 0) return { colour: GREY, shape: SHAPES[0] };
  return { colour: COLOURS[index % COLOURS.length], shape: SHAPES[index % SHAPES.length] };
}

export function marker(x, y, size, { colour, shape }, attributes = {}) {
  return svg("path", { d: shape, fill: colour, transform: `translate(${px(x)} ${px(y)})scale(${size})`, ...attributes });
}

export function label(x, y, text, attributes = {}) {
  // XML cannot hold control characters.
  return svg("text", { x: px(x), y: px(y), ...attributes }, text.replace(/[\p{Cc}\ufffe\uffff]/gu, " "));
}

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
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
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
  const rough = (high - low) / Math.max(count, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((factor) => factor * power >= 0.75 * rough), integers ? 1 : 0);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const value = Number(((first + index) * step).toPrecision(12));
    return [value, value.toLocaleString("en", { maximumSignificantDigits: 12 }).replace("-", "−")];
  });
}

/** Entries {text, colour, shape} flow in lines. Gives the elements and their height. */
function legendOf(entries, left, right) {
  const hidden = entries.length - LEGEND_ENTRIES;
  const shown = hidden > 0 ? [...entries.slice(0, LEGEND_ENTRIES), { text: `and ${hidden} more` }] : entries;
  let [x, line] = [left, 0];
  const elements = shown.map((entry) => {
    const text = shortened(entry.text, right - left - 14);
    const width = 26 + textWidth(text);
    if (x > left && x + width - 12 > right) [x, line] = [left, line + 1];
    const [start, y] = [x, 9 + line * LEGEND_LINE];
    x += width;
    return [entry.shape && marker(start + 5, y, 4, entry), label(start + 14, y + 4, text)];
  });
  return [elements, shown.length ? (line + 1) * LEGEND_LINE : 0];
}

/**
 * Axes around `marks(x, y)`, which gets the scales. An axis is {domain, title, integers}.
 * The SVG that results has those scales as `scales`.
 */
export function plot({ width, height, x, y, legend = [], description }, marks) {
  const yTicks = ticks(y, (height - 50) / 50);
  const left = 28 + textWidth("00", ...yTicks.map(([, text]) => text));
  const right = width - 20;
  const [key, keyHeight] = legendOf(legend, left, right);
  const [top, bottom] = [keyHeight + 8, keyHeight + height - 40];
  const scales = { x: linearScale(x.domain, [left, right]), y: linearScale(y.domain, [bottom, top]) };
  const clip = `plot-${++plotCount}`;
  const centred = { "text-anchor": "middle" };
  const chart = sheet(width, keyHeight + height,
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
    label((left + right) / 2, bottom + 35, x.title, centred),
    label(0, 0, y.title, { ...centred, transform: `translate(12 ${px((top + bottom) / 2)})rotate(-90)` }),
    svg("clipPath", { id: clip }, svg("rect", { x: px(left), y: top, width: px(right - left), height: bottom - top })),
    svg("g", { "clip-path": `url(#${clip})` }, marks(scales.x, scales.y)));
  if (description) chart.setAttribute("aria-label", description);
  return Object.assign(chart, { scales });
}
