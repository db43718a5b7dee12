// Asking a finished job about new rows.

import { button, field, html, note, section, show } from "../views/dom.js";
import { predictionsTable } from "../views/rows.js";
import { activity } from "./actions.js";
import { call, download } from "./api.js";
import { filePicker } from "./file-picker.js";
import { CONTROL_NAMES, reworded } from "./wording.js";

const PREVIEW_VALUES = 100_000;

/** `fileName(ending)` names a download. */
export function predictSection(path, views, fileName) {
  const [status, answers] = [activity(), html("div")];
  const limit = Math.max(10, Math.min(500, Math.floor(PREVIEW_VALUES / views.columns)));
  const count = html("input", { type: "number", min: 1, value: 5, class: "short" });

  async function predict(body, query) {
    show(answers);
    const preview = await call("POST", `${path}/predictions`, { query: { ...query, limit }, body });
    const saver = (route, waiting, more) => () =>
      status.run(waiting, () =>
        download(fileName(`${route}.csv`), "POST", `${path}/${route}`, { query: { ...query, ...more?.() }, body, accept: "text/csv" }));
    const completing = views.kind === "ensemble";
    show(answers,
      predictionsTable({ ...preview, notes: preview.notes?.map(reworded) }, { csv: false }),
      html("div", { class: "controls" },
        button("Predictions CSV", saver("predictions", "Predicting every row…"), { class: "primary" }),
        completing && [
          button("Completed rows CSV", saver("completions", "Drawing the tables…", () => ({ count: count.value }))),
          field(CONTROL_NAMES.count, count),
        ]),
      completing && note("The completed rows are several copies, each with other likely values in its gaps, for multiple imputation."));
  }

  return section("Predict new rows",
    note("Columns are matched by name. The CSV has every row, with every field."),
    filePicker("Choose a table of new rows", status, predict), status, answers);
}
