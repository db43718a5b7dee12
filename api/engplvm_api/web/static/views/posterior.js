// The posterior over dimension and kernel, and the evidence behind it.

import { barChart, lineChart } from "./charts.js";
import { folded, section } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { cellName, fixed, kernelName, percent, significant } from "./format.js";
import { table } from "./table.js";

const CUMULATIVE_CELLS = 7;

function probabilityFigure(title, entries, named, caption) {
  const bars = entries.map(([key, value]) => ({ name: named(key), value, text: percent(value) }));
  const lines = () => [[title.toLowerCase(), "probability"], ...entries];
  return entries.length > 0 &&
    figure(title, (width) => barChart(width, bars, 1), { name: `${title} posterior`, caption, lines, exportWidth: 320 });
}

function lengthscaleFigure(lengthscales) {
  const bars = lengthscales.map((length, axis) => ({ name: `Axis ${axis + 1}`, value: 1 / length, text: significant(length) }));
  return figure("ARD lengthscales", (width) => barChart(width, bars), {
    caption: "Bars show 1 / lengthscale in a fit with room for spare axes. An axis with a short bar is hardly used.",
    lines: () => [["axis", "lengthscale"], ...lengthscales.map((length, axis) => [axis + 1, length])],
    exportWidth: 320,
  });
}

/** Of a result, or of a running job's provisional one. */
export function posteriorFigures({ dimension_posterior, kernel_posterior = {}, ard_lengthscales }) {
  return sideBySide(
    probabilityFigure("Dimension", Object.entries(dimension_posterior), (dim) => `dim ${dim}`, "0" in dimension_posterior && "Dim 0 is independent noise."),
    probabilityFigure("Kernel", Object.entries(kernel_posterior).sort(([, a], [, b]) => b - a), kernelName),
    ard_lengthscales?.length > 0 && lengthscaleFigure(ard_lengthscales));
}

function evidenceFigure(cells) {
  const scored = cells.filter((cell) => cell.dim > 0).sort((a, b) => a.dim - b.dim);
  const series = [...new Set(scored.map((cell) => cell.kernel))].map((kernel) => ({
    name: kernelName(kernel),
    points: scored.filter((cell) => cell.kernel === kernel).map((cell) => [cell.dim, cell.log_evidence, cell.standard_error]),
  }));
  const draw = (width) => lineChart({ width, height: 260, x: "Dim", y: "Log evidence (nats)", series, dots: true });
  return series.length > 0 && figure("Log evidence", draw, { caption: "Bars reach one standard error." });
}

function cumulativeFigure({ rows, cells, note }, best) {
  const leading = cells.toSorted((a, b) => b.values.at(-1) - a.values.at(-1)).slice(0, CUMULATIVE_CELLS);
  const base = cells.find((cell) => cell.dim === best.dim && cell.kernel === best.kernel) ?? leading[0];
  const series = leading.map((cell) => ({
    name: cellName(cell),
    points: rows.map((row, step) => [row, cell.values[step] - base.values[step]]),
  }));
  const draw = (width) => lineChart({ width, height: 260, x: "Rows", y: "Difference (nats)", series });
  return figure("Cumulative log likelihood", draw, {
    caption: `The leading cells as rows are added, each less that of ${cellName(base)}. ${note}`,
    lines: () => [["rows", ...cells.map(cellName)], ...rows.map((row, step) => [row, ...cells.map((cell) => cell.values[step])])],
  });
}

export function evidenceSection({ cells, members, best, cumulative_log_likelihood: cumulative }) {
  const cellColumns = [["Kernel", (row) => kernelName(row.kernel)], ["Dim", (row) => row.dim, String]];
  const tenths = (value) => fixed(value, 1);
  return section("Evidence",
    sideBySide(evidenceFigure(cells), cumulative?.cells.length > 0 && cumulativeFigure(cumulative, best)),
    folded(`Cells (${cells.length})`,
      table("Cells", [
        ...cellColumns,
        ["Probability", (cell) => cell.probability, percent],
        ["Log evidence", (cell) => cell.log_evidence, tenths],
        ["Standard error", (cell) => cell.standard_error, tenths],
        ["ESS", (cell) => cell.ess, tenths],
      ], cells.toSorted((a, b) => b.probability - a.probability))),
    folded(`Members (${members.length})`,
      table("Members", [
        ["Member", (member) => member.index, String],
        ...cellColumns,
        ["Weight", (member) => member.weight, percent],
        ["Bound", (member) => member.bound, tenths],
        ["Start", (member) => member.start],
        ["Status", (member) => member.status],
      ], members.map((member, index) => ({ ...member, index })).sort((a, b) => b.weight - a.weight))));
}
