// What a job says about rows: which are odd, and its predictions.

import { folded, note, notices, section } from "./dom.js";
import { amount, counted, fixed, percent, whole } from "./format.js";
import { table } from "./table.js";

const LISTED_GAPS = 20; // of a row; the report keeps as many
const LISTED_LEVELS = 4;

function outlierColumns(first) {
  return [
    ["Outlier score", (row) => row.outlier_score, fixed],
    "outlier_p" in first && ["Outlier p", (row) => row.outlier_p, (p) => (p < 0.001 && p !== null ? "<0.001" : fixed(p, 3))],
    ["Columns responsible", (row) => (row.empty ? "(the row has no values)" : row.outlier_columns?.join("; ") || "none")],
  ];
}

export function outliersSection({ outliers: { threshold, p_threshold: rare, count, rows }, classes, rows: total }) {
  const rule = rare
    ? `Outlier p is the share of ordinary rows that are as odd. It is below ${rare} for ${counted(count, "row")}, where chance would give about ${whole(rare * total)}.`
    : `Rows with a score above ${threshold} are outliers, and this table has ${count ? whole(count) : "none"}.`;
  return section("Outliers",
    note(`${rule} These are the ${whole(rows.length)} that the model expects least.`),
    table("Outliers", [["Id", (row) => row.id], classes.length > 0 && ["Class", (row) => row.class], ...outlierColumns(rows[0])], rows, { size: 5 }));
}

function likeliestLevels(probabilities = {}) {
  const leading = Object.entries(probabilities).sort(([, a], [, b]) => b - a).slice(0, LISTED_LEVELS);
  return leading.map(([level, share]) => `${level}: ${percent(share)}`).join("; ");
}

function gapsTable(rows) {
  const gapsOf = (row) => Object.keys(row.values_sd ?? {}).filter((column) => row.values_sd[column] !== 0);
  const gaps = rows.flatMap((row) => gapsOf(row).slice(0, LISTED_GAPS).map((column) => ({ row, column })));
  const of = (name) => ({ row, column }) => row[name]?.[column];
  const any = (name) => gaps.some((gap) => of(name)(gap) != null);
  return gaps.length > 0 && folded(`Filled gaps (${whole(gaps.length)})`,
    rows.some((row) => gapsOf(row).length >= LISTED_GAPS) && note(`At most ${LISTED_GAPS} of a row's gaps are listed.`),
    table("Filled gaps", [
      ["Id", ({ row }) => row.id],
      ["Column", ({ column }) => column],
      ["Value", of("values"), amount],
      ...(any("values_low") ? [["95% from", of("values_low"), amount], ["95% to", of("values_high"), amount]] : [["SD", of("values_sd"), amount]]),
      any("value_probabilities") && ["Likeliest levels", (gap) => likeliestLevels(of("value_probabilities")(gap))],
    ], gaps));
}

/** `rows` may be only the first of `total`, and `notes` tell how they were read. */
export function predictionsTable({ rows, total, notes = [] }, options) {
  const [first] = rows;
  const given = (name, ...columns) => (name in first ? columns : []);
  const number = (heading, name, format = amount) => [heading, (row) => row[name], format];
  const axis = (index) => [`Axis ${index + 1}`, (row) => (row.empty ? null : row.latent[index]), fixed];
  const columns = [
    ["Id", (row) => row.id],
    ...given("probabilities", ["Label", (row) => row.label], ["Probability", (row) => row.probabilities[row.label], percent]),
    ...given("prediction", number("Prediction", "prediction"), number("95% from", "prediction_low"), number("95% to", "prediction_high")),
    ...given("unfamiliar", ["Unfamiliar", (row) => (row.unfamiliar ? "yes" : "no")]),
    ...given("pseudotime", number("Pseudotime", "pseudotime"), number("Its sd", "pseudotime_sd")),
    ...given("outlier_score", ...outlierColumns(first)),
    ...[...(first.latent ?? []).keys()].slice(0, 3).map(axis),
    ...given("log_density", number("Log density", "log_density", fixed)),
  ];
  const unfamiliar = rows.filter((row) => row.unfamiliar).length;
  return [
    notices("Notes on reading the new rows", notes),
    note(rows.length < total ? `The first ${whole(rows.length)} of ${counted(total, "row")}.` : `${counted(total, "row")}.`,
      unfamiliar > 0 && ` Of these, ${whole(unfamiliar)} ${unfamiliar === 1 ? "is" : "are"} unfamiliar: too unlike the training rows for the answer to be trusted.`),
    table("Predictions", columns, rows, { csv: rows.length === total, ...options }),
    gapsTable(rows),
  ];
}
