// The jobs and the tables that the service holds.

import { button, html, note, section, show } from "../views/dom.js";
import { percent, whole } from "../views/format.js";
import { pager, table } from "../views/table.js";
import { activity, keepUpdated } from "./actions.js";
import { call } from "./api.js";
import { badge, isActive, jobName } from "./job.js";

const LIMIT = 15;

function created(item) {
  return new Date(item.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** `action(item)` gives the text, method and path of the one thing to do with an item. */
async function pagedList(title, path, columns, action) {
  const [status, trouble, listing] = [activity(), html("div"), html("div")];
  const controls = () => [...listing.querySelectorAll("a, button")];
  let [offset, drawn] = [0, ""];

  function actionButton(item) {
    const [text, method, target] = action(item);
    const act = () => {
      if (method === "DELETE" && !confirm("Delete it for good?")) return;
      status.run("Working…", () => call(method, target).then(load));
    };
    return button(text, act, { class: "small" });
  }

  function turnTo(start) {
    offset = start;
    status.run("Loading…", load);
  }

  async function load() {
    const page = await call("GET", path, { query: { offset, limit: LIMIT } });
    if (offset && !page.items.length) turnTo(offset - LIMIT);
    if (JSON.stringify(page) !== drawn) {
      drawn = JSON.stringify(page);
      const all = [...columns, ["Created", created], ["Action", actionButton]];
      const focused = controls().indexOf(document.activeElement);
      show(listing, page.total ? table(title, all, page.items, { size: LIMIT, csv: false }) : note("None yet."),
        pager(offset, LIMIT, page.total, turnTo));
      controls()[focused]?.focus();
    }
    return true;
  }

  await load();
  const element = section(title, listing, status, trouble);
  return Object.assign(element, { follow: () => keepUpdated(element, load, trouble) });
}

export async function listsScreen() {
  const link = (href, text) => html("a", { href }, text);
  const state = (job) => [badge(job), job.state === "running" && ` ${percent(job.progress.done / (job.progress.total || 1))}`];
  const [jobs, tables] = await Promise.all([
    pagedList("Jobs", "jobs", [
      ["Table", (job) => link(`#/jobs/${job.id}`, jobName(job))],
      ["State", state],
      ["Kind", (job) => job.kind],
      ["Label", (job) => job.spec.label],
    ], (job) => (isActive(job) ? ["Cancel", "POST", `jobs/${job.id}/cancel`] : ["Delete", "DELETE", `jobs/${job.id}`])),
    pagedList("Tables", "datasets", [
      ["Name", (dataset) => link(`#/tables/${dataset.id}`, dataset.name ?? dataset.id)],
      ["Rows", (dataset) => dataset.rows, whole],
      ["Columns", (dataset) => dataset.column_count, whole],
    ], (dataset) => ["Delete", "DELETE", `datasets/${dataset.id}`]),
  ]);
  jobs.follow();
  return [html("h1", {}, "Jobs and tables"), jobs, tables];
}
