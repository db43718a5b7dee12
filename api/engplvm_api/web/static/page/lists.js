// The jobs and the tables that the service holds.

import { button, html, note, section, show } from "../views/dom.js";
import { kernelName, percent, whole } from "../views/format.js";
import { pager, table } from "../views/table.js";
import { activity, failure, keepUpdated } from "./actions.js";
import { call } from "./api.js";
import { badge, isActive, jobLink, parentOf, parentText, tableName } from "./job.js";

const LIMIT = 15;

function created(item) {
  return new Date(item.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/**
 * `action(item)` gives the text, method and path of the one thing to do with an item, and
 * `prepare(items)` fetches whatever else their columns need.
 */
async function pagedList(title, path, [[nameHeading, nameOf], ...columns], action, prepare) {
  const [status, trouble, listing] = [activity(), html("div"), html("div")];
  const controls = () => [...listing.querySelectorAll("a, button, input")];
  const refusals = new Map(); // a place for each item's, which outlasts a redrawn list
  const refusalOf = ({ id }) => refusals.get(id) ?? refusals.set(id, html("div")).get(id);
  let [offset, drawn] = [0, ""];

  function actionButton(item) {
    const [text, method, target] = action(item);
    const act = async () => {
      if (method === "DELETE" && !confirm(`Delete "${item.name ?? item.id}" for good?`)) return;
      for (const refusal of refusals.values()) show(refusal);
      await call(method, target).then(load).catch((error) => show(refusalOf(item), failure(error.message)).scrollIntoView({ block: "nearest" }));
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
    await prepare?.(page.items);
    if (JSON.stringify(page) !== drawn) {
      drawn = JSON.stringify(page);
      const all = [[nameHeading, (item) => [nameOf(item), refusalOf(item)]], ...columns, ["Created", created], ["Action", actionButton]];
      const focused = controls().indexOf(document.activeElement);
      show(listing, page.total ? table(title, all, page.items, { size: LIMIT, csv: false, stacks: true }) : note("None yet."),
        pager(offset, LIMIT, page.total, turnTo));
      controls()[focused]?.focus();
    }
    return true;
  }

  await load();
  const element = section(title, status, trouble, listing);
  return Object.assign(element, { follow: () => keepUpdated(element, load, trouble) });
}

function answerOf({ answer }) {
  if (answer?.dim == null) return answer?.summary;
  return html("span", { title: answer.summary }, `dim ${answer.dim}`,
    answer.probability !== null && ` (${percent(answer.probability)})`,
    answer.kernel && `, ${kernelName(answer.kernel)}`);
}

/** The button opens the two jobs that were ticked last. */
function comparison() {
  let ticked = [];
  const open = button("Compare two jobs", () => (location.hash = `#/compare/${ticked.join("/")}`), { disabled: true });
  const boxes = new Map();
  const tick = (id, checked) => {
    ticked = [...ticked.filter((other) => other !== id), ...(checked ? [id] : [])].slice(-2);
    for (const [other, box] of boxes) box.checked = ticked.includes(other);
    open.disabled = ticked.length < 2;
  };
  const boxOf = ({ id, name }) => {
    const onchange = ({ target }) => tick(id, target.checked);
    return boxes.set(id, html("input", { type: "checkbox", "aria-label": `Compare ${name}`, checked: ticked.includes(id), onchange })).get(id);
  };
  return { open, boxOf };
}

async function jobList() {
  const [{ open, boxOf }, parents] = [comparison(), new Map()];
  const state = (job) => [badge(job), job.state === "running" && ` ${percent(job.progress.done / (job.progress.total || 1))}`];
  const findParents = (jobs) => Promise.all(jobs.filter((job) => job.parent_id).map(async (job) => {
    const listed = jobs.find(({ id }) => id === job.parent_id);
    parents.set(job.parent_id, listed ?? (await parentOf(job)));
  }));
  const list = await pagedList("Jobs", "jobs", [
    ["Job", (job) => [jobLink(job), html("small", { class: "below" }, tableName(job))]],
    ["State", state],
    ["Answer", answerOf],
    ["Predicts", (job) => [job.spec.label, job.spec.target].filter(Boolean).join(", ")],
    ["Seed", (job) => job.seed, String],
    ["Extends", (job) => parentText(job, parents.get(job.parent_id))],
    ["Compare", (job) => job.state === "succeeded" && boxOf(job)],
  ], (job) => (isActive(job) ? ["Cancel", "POST", `jobs/${job.id}/cancel`] : ["Delete", "DELETE", `jobs/${job.id}`]), findParents);
  list.append(open);
  return list;
}

export async function listsScreen() {
  const [jobs, tables] = await Promise.all([
    jobList(),
    pagedList("Tables", "datasets", [
      ["Name", (dataset) => html("a", { href: `#/tables/${dataset.id}` }, dataset.name ?? dataset.id)],
      ["Rows", (dataset) => dataset.rows, whole],
      ["Columns", (dataset) => dataset.column_count, whole],
    ], (dataset) => ["Delete", "DELETE", `datasets/${dataset.id}`]),
  ]);
  jobs.follow();
  return [html("h1", {}, "Jobs and tables"), jobs, tables];
}
