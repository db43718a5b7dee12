// What a job says about rows: how well it classifies them, which are odd, and its predictions.

import { folded, note, section } from "./dom.js";
import { counted, fixed, percent, whole } from "./format.js";
import { table } from "./table.js";

const MODEL_NAMES = { ensemble: "Ensemble", single_member: "Single member", logistic: "Logistic regression" };
const OUTLIER_COLUMNS = [
  ["Outlier score", (row) => row.outlier_score, fixed],
  ["Columns responsible", (row) => (row.empty ? "(the row has no values)" : row.outlier_columns.join("; ") || "none")],
];

function confusionTable(classes, confusion) {
  const predicted = classes.map((name, column) => [name, (row) => confusion[row][column], whole]);
  return folded("Which classes are confused",
    table("Confusion", [["True \\ predicted", (row) => classes[row]], ...predicted], [...classes.keys()]));
}

export function scoresSection({ cross_validation: scores, classes, confusion }) {
  const models = Object.keys(MODEL_NAMES).filter((model) => scores[model]);
  return section("Cross-validated scores",
    note("Each row is classified without its own label. A lower log loss means better probabilities."),
    table("Cross-validated scores", [
      ["Model", (model) => MODEL_NAMES[model]],
      ["Accuracy", (model) => scores[model].accuracy, (share) => `${fixed(100 * share, 1)}%`],
      ["Log loss", (model) => scores[model].log_loss, (loss) => fixed(loss, 3)],
    ], models),
    confusion && confusionTable(classes, confusion));
}

export function outliersSection({ outliers: { threshold, count, rows }, classes }) {
  const columns = [["Id", (row) => row.id], classes.length > 0 && ["Class", (row) => row.class], ...OUTLIER_COLUMNS];
  return section("Outliers",
    note(`Rows with a score above ${threshold} are outliers, and this table has ${count ? whole(count) : "none"}. `,
      `These are the ${whole(rows.length)} that the model expects least.`),
    table("Outliers", columns.filter(Boolean), rows, { size: 5 }));
}

/** `rows` may be only the first of `total`. */
export function predictionsTable({ rows, total }, options) {
  const [first] = rows;
  const axis = (index) => [`Axis ${index + 1}`, (row) => row.latent[index], fixed];
  const columns = [
    ["Id", (row) => row.id],
    ...(first.probabilities ? [["Label", (row) => row.label], ["Probability", (row) => row.probabilities[row.label], percent]] : []),
    ...[...(first.latent ?? []).keys()].slice(0, 3).map(axis),
    ...("log_density" in first ? [["Log density", (row) => row.log_density, fixed]] : []),
    ...("outlier_score" in first ? OUTLIER_COLUMNS : []),
  ];
  return [
    note(rows.length < total ? `The first ${whole(rows.length)} of ${counted(total, "row")}.` : `${counted(total, "row")}.`),
    table("Predictions", columns, rows, { csv: rows.length === total, ...options }),
  ];
}
