// The posterior over dimension and kernel, and the evidence behind it.

import { barChart, lineChart } from "./charts.js";
import { folded, section } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { cellName, fixed, kernelName, percent, significant } from "./format.js";
import { table } from "./table.js";

const CUMULATIVE_CELLS = 7;
const DIM_AXIS = { title: "Dim", integers: true };
const ERROR_BARS = { dots: true, spread: ["Less one standard error", "Plus one standard error"] };

function withError(at, value, error) {
  return error == null ? [at, value, null, null] : [at, value, value - error, value + error];
}

/** One candidate alone was compared with nothing, so it has no probability to show. */
function probabilityFigure(title, entries, named, caption) {
  const bars = entries.map(([key, value]) => ({ key, name: named(key), value, text: percent(value) }));
  const draw = (width) => barChart(width, bars, [title.toLowerCase(), "probability"], 1);
  return entries.length > 1 && figure(title, draw, { name: `${title} posterior`, caption, exportWidth: 320 });
}

function profileFigure({ dimension_profile: profile, main_dims: main, best }) {
  const points = profile.map(({ dim, explained, standard_error: error }) => withError(dim, 100 * explained, error && 100 * error));
  const guides = main > 0 && main < best.dim ? [{ at: main, text: `${main} main` }] : [];
  const draw = (width) => lineChart({ width, height: 190, x: DIM_AXIS, y: { title: "Explained (%)" }, series: [{ points }], guides, ...ERROR_BARS });
  return figure("Dimension profile", draw, {
    caption: "The share of hidden cells' variance that each dim predicts. Bars reach one standard error.",
    exportWidth: 360,
  });
}

/** A result without loadings took its lengthscales from a wider fit, whose axes are not the embedding's. */
function lengthscaleFigure(lengthscales, ownAxes) {
  const bars = lengthscales.map((length, axis) =>
    ({ name: `${ownAxes ? "Axis" : "Rank"} ${axis + 1}`, value: 1 / length, text: significant(1 / length) }));
  const fit = ownAxes ? "on each axis of the embedding" : "in a separate fit with room for spare axes, which are not the embedding's";
  return figure("ARD relevance", (width) => barChart(width, bars, [ownAxes ? "axis" : "rank", "1 / lengthscale"]), {
    caption: `One over the lengthscale, ${fit}. An axis with a short bar is hardly used.`,
    exportWidth: 320,
  });
}

/** Of a result, or of a running job's provisional one. */
export function posteriorFigures(result) {
  const [dims, kernels] = [result.dimension_posterior, result.kernel_posterior].map((posterior) => Object.entries(posterior ?? {}));
  return [
    probabilityFigure("Dimension", dims, (dim) => `dim ${dim}`, dims[0]?.[0] === "0" && "Dim 0 is independent noise."),
    result.dimension_profile?.length > 1 && profileFigure(result),
    probabilityFigure("Kernel", kernels.sort(([, a], [, b]) => b - a), kernelName),
  ];
}

function evidenceFigure(cells) {
  const scored = cells.filter((cell) => cell.dim > 0 && cell.log_evidence != null).sort((a, b) => a.dim - b.dim);
  const series = [...new Set(scored.map((cell) => cell.kernel))].map((kernel) => ({
    name: kernelName(kernel),
    points: scored.filter((cell) => cell.kernel === kernel).map((cell) => withError(cell.dim, cell.log_evidence, cell.standard_error)),
  }));
  const draw = (width) => lineChart({ width, height: 260, x: DIM_AXIS, y: { title: "Log evidence (nats)" }, series, of: "Kernel", ...ERROR_BARS });
  return scored.length > 1 && figure("Log evidence", draw, { caption: "Bars reach one standard error." });
}

function cumulativeFigure({ rows, cells, note }, best) {
  const leading = cells.toSorted((a, b) => b.values.at(-1) - a.values.at(-1)).slice(0, CUMULATIVE_CELLS);
  const base = cells.find((cell) => cell.dim === best.dim && cell.kernel === best.kernel) ?? leading[0];
  const series = leading.map((cell) => ({
    name: cellName(cell),
    points: rows.map((row, step) => [row, Number(fixed(cell.values[step] - base.values[step], 3))]),
  }));
  const axes = { x: { title: "Rows", integers: true }, y: { title: `Nats above ${cellName(base)}` } };
  return figure("Cumulative log likelihood", (width) => lineChart({ width, height: 260, ...axes, series, of: "Cell" }), {
    caption: `The leading cells as rows are added, each less that of ${cellName(base)}. ${note}`,
  });
}

export function evidenceSection({ result, loadings }) {
  const { cells, members, best, cumulative_log_likelihood: cumulative } = result;
  const cellColumns = [["Kernel", (row) => kernelName(row.kernel)], ["Dim", (row) => row.dim, String]];
  const tenths = (value) => fixed(value, 1);
  return section("Evidence",
    sideBySide(
      evidenceFigure(cells),
      cumulative?.cells.length > 1 && cumulativeFigure(cumulative, best),
      result.ard_lengthscales?.length > 0 && lengthscaleFigure(result.ard_lengthscales, Boolean(loadings))),
    folded(`Cells (${cells.length})`,
      table("Cells", [
        ...cellColumns,
        cells.length > 1 && ["Probability", (cell) => cell.probability, percent],
        cells.some((cell) => cell.explained != null) && ["Explained", (cell) => cell.explained, (share) => fixed(share, 3)],
        ["Log evidence", (cell) => cell.log_evidence, tenths],
        ["Standard error", (cell) => cell.standard_error, tenths],
        ["ESS", (cell) => cell.ess, tenths],
      ], cells.toSorted((a, b) => b.probability - a.probability))),
    folded(`Members (${members.length})`,
      table("Members", [
        ["Member", (member) => member.index, String],
        ...cellColumns,
        members.length > 1 && ["Weight", (member) => member.weight, percent],
        ["Bound", (member) => member.bound, tenths],
        ["Start", (member) => member.start],
        ["Status", (member) => member.status],
      ], members.map((member, index) => ({ ...member, index })).sort((a, b) => b.weight - a.weight))));
}
