// How well a job predicts its label, its target and its time.

import { scatterChart } from "./charts.js";
import { folded, html, note, section, show } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { fixed, percent, significant, whole } from "./format.js";
import { latestOnly, rowsOf } from "./lookups.js";
import { styleOf } from "./marks.js";
import { extent } from "./plot.js";
import { table } from "./table.js";

const MODEL_NAMES = {
  ensemble: "Ensemble",
  single_member: "Single member",
  logistic: "Logistic regression",
  ridge: "Ridge regression",
  mean: "Always the mean",
  gp_mcmc: "GP classifier",
  guessing: "Guessing by the classes' shares",
};

export function accuracyText(share) {
  return share == null ? "–" : `${fixed(100 * share, 1)}%`;
}

/** `columns` are [heading, field, format]. */
function scoreTable(title, scores, columns) {
  return table(title, [
    ["Model", ([model]) => MODEL_NAMES[model] ?? model],
    ...columns.map(([heading, name, format]) => [heading, ([, ofModel]) => ofModel[name], format]),
  ], Object.entries(scores));
}

export function classScoreTable(title, scores) {
  return [
    note("Each row is classified without its own label. A lower log loss means better probabilities."),
    scoreTable(title, scores, [["Accuracy", "accuracy", accuracyText], ["Log loss", "log_loss", (loss) => fixed(loss, 3)]]),
  ];
}

function curvedNote({ curved_share: share }) {
  return share != null && note(`Curved members have ${share ? percent(share) : "none"} of the ensemble's weight.`);
}

function confusionTable(classes, confusion) {
  const predicted = classes.map((name, column) => [name, (row) => confusion[row][column], whole]);
  return folded("Which classes are confused",
    table("Confusion", [["True \\ predicted", (row) => classes[row]], ...predicted], [...classes.keys()]));
}

/** One answer of the drawn rows, {title, field}, against the column that it estimates. */
function againstColumn(views, source, name, { title, field }, caption) {
  const holder = html("div", { class: "explorer" });
  if (!views.embedding[field] || !views.offered_columns.some((column) => column.name === name)) return null;
  latestOnly(holder)(() => source.column(name), ({ values, levels }) => {
    const named = values.some((value) => typeof value === "string");
    const place = (value) => (named ? (levels.includes(value) ? levels.indexOf(value) : null) : value);
    const points = rowsOf(views.embedding).map((row, index) =>
      ({ id: row.id, x: place(values[index]), y: row[field], ySd: row[`${field}_sd`], style: styleOf(0) }));
    const domain = extent(points.flatMap((point) => [point.x, point.y]));
    const x = { domain, title: named ? `${name}, counted from 0: ${levels.join(", ")}` : name, integers: named };
    const draw = (width) => scatterChart({ width, height: 280, x, y: { domain, title }, points, diagonal: true });
    show(holder, figure(`${title} against ${name}`, draw, { caption }));
  });
  return holder;
}

export function classificationSection(classification) {
  const { cross_validation: scores, classes, confusion } = classification;
  return section("Cross-validated scores",
    classScoreTable("Cross-validated scores", scores),
    curvedNote(classification),
    confusion && confusionTable(classes, confusion));
}

export function regressionSection(views, source) {
  const { regression } = views.result;
  const { target, cross_validation: scores, validated_rows: validated, training_rows: trained } = regression;
  const others = validated < trained ? ` Only ${whole(validated)} rows were cross-validated, so the rest may lie too close to it.` : "";
  return section("Cross-validated error",
    note(`Each row's "${target}" is predicted without its own. The root mean squared error (RMSE) and the mean absolute error (MAE) are in that column's units.`),
    sideBySide(
      html("div", { class: "explorer" },
        scoreTable("Cross-validated error", scores, [
          ["RMSE", "rmse", significant],
          ["MAE", "mae", significant],
          ["R²", "r2", fixed],
          ["In 95% interval", "coverage", accuracyText],
        ]),
        curvedNote(regression)),
      againstColumn(views, source, target, { title: "Prediction", field: "prediction" }, `A row on the line is predicted exactly.${others}`)));
}

export function pseudotimeSection(views, source) {
  const time = views.offered_columns.find((column) => column.role === "time");
  return time && views.embedding.pseudotime && section("Pseudotime",
    note(`Each row's place on the first axis, in the units of "${time.name}". The embedding can be coloured by it.`),
    sideBySide(againstColumn(views, source, time.name, { title: "Pseudotime", field: "pseudotime" },
      "A row above the line is further along than its time says. Shading reaches one standard deviation.")));
}
