// Text in charts: measured, and broken into lines so that a long name can still be read.

import { html, svg } from "./dom.js";

export const FONT = { "font-family": "Helvetica, Arial, sans-serif", "font-size": 12 };
export const LINE_HEIGHT = 14;
const MOST_LINES = 6;

const ruler = Object.assign(html("canvas").getContext("2d"), { font: `${FONT["font-size"]}px ${FONT["font-family"]}` });

/** Pixels, without the digits that only lengthen the file. */
export function px(value) {
  return Math.round(value * 10) / 10;
}

/** The width of the widest text, with some room for a viewer that has another font. */
export function textWidth(...texts) {
  return 1.06 * Math.max(0, ...texts.map((text) => ruler.measureText(text).width));
}

/** Lines that fit `width`. Past `most`, the middle is left out, since names often differ at the end. */
export function wrapped(text, width, most = MOST_LINES) {
  const words = text.split(/(?<=[\s_/-])/).flatMap((word) => (textWidth(word) > width ? [...word] : word));
  const lines = [""];
  for (const word of words) {
    if (lines.at(-1) && textWidth((lines.at(-1) + word).trimEnd()) > width) lines.push(word);
    else lines.push(lines.pop() + word);
  }
  return lines.length > most ? [...lines.slice(0, most - 1), `…${lines.at(-1)}`] : lines;
}

/** XML cannot hold control characters. */
export function printable(text) {
  return text.replace(/[\p{Cc}\ufffe\uffff]/gu, " ");
}

/** `text` is a string or its lines, and `y` is the first one's baseline. */
export function label(x, y, text, attributes = {}) {
  const lines = [text].flat().map(printable);
  const span = (line, index) => svg("tspan", { x: px(x), y: px(y + index * LINE_HEIGHT) }, line);
  return svg("text", { x: px(x), y: px(y), ...attributes }, lines.length > 1 ? lines.map(span) : lines);
}
