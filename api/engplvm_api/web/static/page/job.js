// One job: its progress while it runs, then its results.

import { button, folded, html, note, show } from "../views/dom.js";
import { slug } from "../views/format.js";
import { rowsOf } from "../views/lookups.js";
import { resultSections } from "../views/results.js";
import { activity, failure, jobStarter, keepUpdated } from "./actions.js";
import { call, download } from "./api.js";
import { followUpButtons, growthForm } from "./follow-ups.js";
import { predictSection } from "./predict.js";
import { progressSection } from "./progress.js";
import { reworded } from "./wording.js";

const CSV = { accept: "text/csv" };
// [text, end of the file's name, route, options]
const DOWNLOADS = {
  ensemble: [
    ["Embedding CSV", "embedding.csv", "embedding", CSV],
    ["Rows CSV", "rows.csv", "rows", CSV],
    ["Completed tables CSV", "completed-tables.csv", "completions", CSV],
  ],
  gp_mcmc: [["Draws", "draws.nc", "draws"]],
  any: [["Model", "model.engplvm", "model"], ["Result JSON", "result.json", "result"], ["Report", "report.html", "report"]],
};

export function isActive(job) {
  return job.state === "queued" || job.state === "running";
}

export function jobLink(job) {
  return html("a", { href: `#/jobs/${job.id}` }, job.name);
}

export function tableName(job) {
  return job.dataset_name ?? `Table ${job.dataset_id}`;
}

export function badge(job) {
  const state = job.partial ? "partial" : job.state;
  return html("span", { class: `badge ${state}` }, state);
}

/** Null if the job has no parent, or its parent has been deleted. */
export async function parentOf(job) {
  return job.parent_id && call("GET", `jobs/${job.parent_id}`).catch(() => null);
}

export function parentText(job, parent) {
  return parent ? jobLink(parent) : job.parent_id && "a deleted job";
}

export async function viewsOf(job) {
  const views = await call("GET", `jobs/${job.id}/views`);
  for (const warning of views.result.warnings) warning.message = reworded(warning.message);
  for (const column of views.reading.columns) Object.assign(column, { reason: reworded(column.reason), type_reason: reworded(column.type_reason) });
  views.reading.notes = views.reading.notes.map(reworded);
  return views;
}

function serviceSource(path, { offered_columns: offered = [], reading }) {
  const unoffered = reading.columns.filter(({ role }) => role === "id" || role === "label");
  return {
    hasUnlisted: offered.length + unoffered.length < reading.total,
    column: (name) => call("GET", `${path}/views/column`, { query: { name } }),
    course: (name) => call("GET", `${path}/views/course`, { query: { name } }),
    rows: async (id) => rowsOf(await call("GET", `${path}/views/row`, { query: { id } })),
  };
}

export async function jobScreen(id) {
  const path = `jobs/${id}`;
  let job = await call("GET", path);
  const parent = await parentOf(job);
  const [heading, state, tools] = [html("h1", {}, job.name), html("span", { role: "status" }), html("div", { class: "tools" })];
  const [status, trouble, more, body] = [activity(), html("div"), html("div", { class: "more-tools" }), html("div")];
  const start = jobStarter(status);
  const progress = progressSection(() => status.run("Cancelling…", () => call("POST", `${path}/cancel`)));
  const fileName = (ending) => `${slug(job.name)}-${ending}`;
  const downloadButton = ([text, ending, route, options]) =>
    button(text, () => status.run(`Preparing ${fileName(ending)}…`, () => download(fileName(ending), "GET", `${path}/${route}`, options)), { class: "small" });

  function rename() {
    const name = prompt("Name of the job", job.name);
    if (name === null) return;
    status.run("Renaming…", async () => {
      job = await call("PATCH", path, { json: { name } });
      show(heading, job.name);
    });
  }

  async function showResults() {
    const views = await viewsOf(job);
    show(tools, followUpButtons(job, views.result, start));
    show(more,
      html("div", { class: "downloads" }, html("small", {}, "Download"), [...DOWNLOADS[job.kind], ...DOWNLOADS.any].map(downloadButton)),
      job.kind === "ensemble" && growthForm(job, start));
    show(body, resultSections(views, serviceSource(path, views)), predictSection(path, views, fileName));
  }

  function update(latest) {
    job = latest;
    if (state.textContent !== badge(job).textContent) show(state, badge(job));
    if (isActive(job)) {
      progress.update(job);
    } else if (job.state === "succeeded") {
      show(body);
      status.run("Preparing the figures…", showResults);
    } else {
      show(tools, followUpButtons(job, null, start));
      show(body, job.error ? failure(job.error) : note("This job was cancelled."));
    }
    return isActive(job);
  }

  show(body, progress);
  if (update(job)) keepUpdated(body, async () => update(await call("GET", path)), trouble);
  return [
    html("div", { class: "title-row" }, heading, state, button("Rename", rename, { class: "small" }), tools),
    note(`On ${tableName(job)}, with seed ${job.seed}.`, job.parent_id && [" It extends ", parentText(job, parent), "."]),
    more,
    status,
    trouble,
    body,
    folded(`Spec of job ${job.id}`, html("pre", {}, JSON.stringify(job.spec, null, 2))),
  ];
}
