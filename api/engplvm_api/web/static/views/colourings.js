// Ways to colour the rows of a view. Each is {title, legend, values, style(value)}.

import { colourOn, RISING, styleOf } from "./marks.js";

const SCORE_COLOURS = ["#a9c7e0", "#f2c46b", "#e5852b", "#b5202c"];
const CLIPPED_SHARE = 0.02; // at each end, so that a few far values do not use up the scale

function noValue(values, text = "(no value)") {
  return values.includes(null) ? [{ text, ...styleOf(-1) }] : [];
}

export function byClass(labels, classes) {
  if (!classes.length) return { legend: [], values: [], style: () => styleOf(0) };
  const values = labels.map((index) => classes[index] ?? null);
  const styles = new Map(classes.map((text, index) => [text, { text, ...styleOf(index) }]));
  const legend = [...styles.values(), ...noValue(values, "(no label)")];
  return { title: "Class", legend, values, style: (value) => styles.get(value) ?? styleOf(-1) };
}

export function byScore(values, odd) {
  const steps = [odd / 2, odd, 2 * odd];
  const names = [`Score to ${steps[0]}`, `${steps[0]} to ${steps[1]}`, `${steps[1]} to ${steps[2]}`, `over ${steps[2]}`];
  const legend = SCORE_COLOURS.map((colour, band) => ({ ...styleOf(band), colour, text: names[band] }));
  return { title: "Outlier score", legend, values, style: (value) => legend[steps.filter((step) => value > step).length] };
}

function byLevel(title, values, levels) {
  const styles = new Map(levels.map((level, index) => [level, { text: String(level), ...styleOf(index) }]));
  const rare = values.some((value) => value !== null && !styles.has(value)) ? [{ text: "(rarer ones)", ...styleOf(-2) }] : [];
  const legend = [{ text: `${title}:` }, ...styles.values(), ...rare, ...noValue(values)];
  return { title, legend, values, style: (value) => styles.get(value) ?? styleOf(value === null ? -1 : -2) };
}

export function byScale(title, values) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const beyond = Math.floor(CLIPPED_SHARE * sorted.length);
  const clipped = beyond > 0 && sorted[beyond] < sorted.at(-1 - beyond);
  const ramp = { stops: RISING, clipped, low: sorted[clipped ? beyond : 0], high: sorted.at(clipped ? -1 - beyond : -1) };
  const style = (value) => (value === null ? styleOf(-1) : { ...styleOf(0), colour: colourOn(ramp, value) });
  return { title, legend: [{ text: `${title}:` }, { ramp }, ...noValue(values)], values, style };
}

/** Of a column's view. */
export function byColumn({ name, values, levels }) {
  return levels ? byLevel(name, values, levels) : byScale(name, values);
}
