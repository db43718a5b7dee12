// Colours, markers and the legends that explain them.

import { svg } from "./dom.js";
import { significant } from "./format.js";
import { label, LINE_HEIGHT, px, textWidth, wrapped } from "./text.js";

// Okabe and Ito's colours, which colour-blind readers can tell apart, with a violet for the yellow.
export const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7b52ab"];
const GREY = "#8b929c";
// Viridis without its ends, which vanish on a dark or a white page.
export const RISING = [[84, 62, 160], [49, 104, 142], [33, 145, 140], [84, 197, 104], [226, 208, 32]];
export const SIGNED = [[33, 102, 172], [146, 197, 222], [247, 247, 247], [244, 165, 130], [178, 24, 43]];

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
const RAMP_STEPS = 24;
const RAMP_STEP_WIDTH = 4;

/** A negative index is for what has no value. */
export function styleOf(index) {
  if (index < 0) return { colour: GREY, shape: SHAPES.at(index + 1) };
  return { colour: COLOURS[index % COLOURS.length], shape: SHAPES[index % SHAPES.length] };
}

/** The colour at `value` on a ramp {stops, low, high}. */
export function colourOn({ stops, low, high }, value) {
  const place = (stops.length - 1) * Math.max(0, Math.min(1, (value - low) / (high - low || 1)));
  const below = Math.min(Math.floor(place), stops.length - 2);
  const mixed = stops[below].map((channel, index) => channel + (place - below) * (stops[below + 1][index] - channel));
  return `rgb(${mixed.map(Math.round).join(",")})`;
}

export function marker(x, y, size, { colour, shape }) {
  return svg("path", { d: shape, fill: colour, transform: `translate(${px(x)} ${px(y)})scale(${size})` });
}

function rampEntry(ramp) {
  const [low, high] = [`${ramp.clipped ? "≤ " : ""}${significant(ramp.low)}`, `${ramp.clipped ? "≥ " : ""}${significant(ramp.high)}`];
  const [start, length] = [textWidth(low) + 4, RAMP_STEPS * RAMP_STEP_WIDTH];
  const fill = (step) => colourOn(ramp, ramp.low + ((ramp.high - ramp.low) * step) / (RAMP_STEPS - 1));
  const draw = (x, y) => [
    label(x, y + 4, low),
    Array.from({ length: RAMP_STEPS }, (_, step) =>
      svg("rect", { x: px(x + start + step * RAMP_STEP_WIDTH), y: y - 5, width: RAMP_STEP_WIDTH + 0.5, height: 10, fill: fill(step) })),
    label(x + start + length + 4, y + 4, high),
  ];
  return { width: start + length + 4 + textWidth(high), lines: 1, draw };
}

function textEntry(entry, room) {
  const indent = entry.shape ? 14 : 0;
  const lines = wrapped(entry.text, room - indent, 3);
  const draw = (x, y) => [entry.shape && marker(x + 5, y, 4, entry), label(x + indent, y + 4, lines)];
  return { width: indent + textWidth(...lines), lines: lines.length, draw };
}

/** Entries {text, colour, shape} or {ramp} flow in lines. Gives the elements and their height. */
export function legendOf(entries, left, right) {
  const hidden = entries.length - LEGEND_ENTRIES;
  const shown = hidden > 0 ? [...entries.slice(0, LEGEND_ENTRIES), { text: `and ${hidden} more` }] : entries;
  let [x, top, bottom] = [left, 0, 0];
  const elements = shown.map((entry) => {
    const { width, lines, draw } = entry.ramp ? rampEntry(entry.ramp) : textEntry(entry, right - left);
    if (x > left && x + width > right) [x, top] = [left, bottom];
    const drawn = draw(x, top + 9);
    [x, bottom] = [x + width + 12, Math.max(bottom, top + 4 + lines * LINE_HEIGHT)];
    return drawn;
  });
  return [elements, bottom];
}
