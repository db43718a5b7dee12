// One job: its progress while it runs, then its results.

import { button, folded, html, note, section, show } from "../views/dom.js";
import { whole } from "../views/format.js";
import { posteriorFigures } from "../views/posterior.js";
import { resultSections } from "../views/results.js";
import { predictionsTable } from "../views/rows.js";
import { activity, failure, keepUpdated } from "./actions.js";
import { call, download } from "./api.js";
import { filePicker } from "./file-picker.js";

const PREVIEW_VALUES = 100_000;
const CSV = { accept: "text/csv" };
// [text, file name, route, options]
const DOWNLOADS = {
  ensemble: [["Embedding CSV", "embedding.csv", "embedding", CSV], ["Rows CSV", "rows.csv", "rows", CSV]],
  gp_mcmc: [["Draws", "draws.nc", "draws"]],
  any: [["Result JSON", "result.json", "result"], ["Report", "report.html", "report"]],
};

export function isActive(job) {
  return job.state === "queued" || job.state === "running";
}

export function jobName(job) {
  return job.dataset_name ?? `Table ${job.dataset_id}`;
}

export function badge(job) {
  return html("span", { class: `badge ${job.state}` }, job.state);
}

function timeLeft(seconds) {
  if (seconds == null) return "";
  return seconds < 90 ? ` About ${Math.ceil(seconds / 5) * 5 || 5} s left.` : ` About ${whole(seconds / 60)} min left.`;
}

/** The section has `update(job)`, which leaves the Cancel button and its focus alone. */
function progressSection(cancel) {
  const [bar, words, provisional] = [html("progress", { "aria-label": "Tasks done" }), note(), html("div")];
  let drawn = "null";
  const update = ({ state, progress: { done, total }, seconds_left, provisional: posterior }) => {
    if (total) Object.assign(bar, { max: total, value: done });
    show(words, state === "queued" ? "Waiting for a worker." : `${whole(done)} of about ${whole(total)} tasks done.${timeLeft(seconds_left)}`);
    if (JSON.stringify(posterior) === drawn) return;
    drawn = JSON.stringify(posterior);
    show(provisional, posterior?.dimension_posterior && [note("This posterior is provisional, and may still change."), posteriorFigures(posterior)]);
  };
  return Object.assign(section("Progress", bar, words, button("Cancel the job", cancel), provisional), { update });
}

function predictSection(path, columns) {
  const [status, answers] = [activity(), html("div")];
  const limit = Math.max(10, Math.min(500, Math.floor(PREVIEW_VALUES / columns)));
  async function predict(body, query) {
    show(answers);
    const preview = await call("POST", `${path}/predictions`, { query: { ...query, limit }, body });
    const saveAll = () =>
      status.run("Predicting every row…", () => download("predictions.csv", "POST", `${path}/predictions`, { query, body, ...CSV }));
    show(answers, predictionsTable(preview, { csv: false }), button("Predictions CSV", saveAll, { class: "primary" }));
  }
  return section("Predict new rows",
    note("Columns are matched by name. The CSV has every row, with every field."),
    filePicker("Choose a table of new rows", status, predict), status, answers);
}

export async function jobScreen(id) {
  const path = `jobs/${id}`;
  const first = await call("GET", path);
  const [state, tools, body] = [html("span", { role: "status" }), html("div", { class: "tools" }), html("div")];
  const [status, trouble] = [activity(), html("div")];
  const progress = progressSection(() => status.run("Cancelling…", () => call("POST", `${path}/cancel`)));
  const again = html("a", { class: "button", href: `#/tables/${first.dataset_id}` }, "New job on this table");
  const downloadButton = ([text, filename, route, options]) =>
    button(text, () => status.run(`Preparing ${filename}…`, () => download(filename, "GET", `${path}/${route}`, options)));

  function update(job) {
    if (state.textContent !== job.state) show(state, badge(job));
    if (isActive(job)) {
      progress.update(job);
      return true;
    }
    const succeeded = job.state === "succeeded";
    show(tools, succeeded && [...DOWNLOADS[job.kind], ...DOWNLOADS.any].map(downloadButton), again);
    show(body, !succeeded && (job.error ? failure(job.error) : note("This job was cancelled.")));
    if (succeeded) {
      status.run("Preparing the figures…", async () => {
        const views = await call("GET", `${path}/views`);
        show(body, resultSections(views), predictSection(path, views.columns));
      });
    }
    return false;
  }

  show(body, progress);
  if (update(first)) keepUpdated(body, async () => update(await call("GET", path)), trouble);
  return [
    html("div", { class: "title-row" }, html("h1", {}, jobName(first)), state, tools),
    status,
    trouble,
    body,
    folded(`Spec of job ${first.id}`, html("pre", {}, JSON.stringify(first.spec, null, 2))),
  ];
}
