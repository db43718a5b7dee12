// How a table was read, with each column's role open to change.

import { columnTable } from "../views/columns.js";
import { button, field, html, notices, section, select, show } from "../views/dom.js";
import { counted } from "../views/format.js";

const ROLES = ["feature", "label", "id", "ignored"].map((role) => [role, role]);

/** Gives the section, and `fields()`: the spec's fields for the roles that it shows. */
export function roleEditor(dataset) {
  const columns = dataset.columns.map((column) => ({ ...column, suggested: column.role }));
  const named = (role) => columns.filter((column) => column.role === role).map((column) => column.name);
  const [overview, listing] = [html("div", { role: "status" }), html("div")];
  const search = html("input", { type: "search", oninput: list });
  const cells = new Map(); // of the columns that have been listed

  function assign(column, role) {
    const displaced = ["label", "id"].includes(role) && columns.find((other) => other.role === role);
    if (displaced) displaced.role = displaced.suggested === role ? "ignored" : displaced.suggested;
    column.role = role;
    [column, displaced].filter((changed) => cells.has(changed)).forEach(refresh);
    summarise();
  }

  function refresh(column) {
    const { picker, reason } = cells.get(column);
    picker.value = column.role;
    show(reason, column.role === column.suggested ? column.reason : "your choice");
  }

  function cellsOf(column) {
    if (!cells.has(column)) {
      const onchange = ({ target }) => assign(column, target.value);
      cells.set(column, { picker: select({ "aria-label": `Role of ${column.name}`, onchange }, ROLES), reason: html("span") });
      refresh(column);
    }
    return cells.get(column);
  }

  function list() {
    const wanted = search.value.trim().toLowerCase();
    const matching = columns.filter(({ name, role }) => name.toLowerCase().includes(wanted) || role === wanted);
    // What is not a feature needs a look, and must not be buried on a later page.
    matching.sort((a, b) => (a.suggested === "feature") - (b.suggested === "feature"));
    show(listing, columnTable(matching, (column) => cellsOf(column).picker, (column) => cellsOf(column).reason, { csv: false }));
  }

  function summarise() {
    const [[label], [id]] = [named("label"), named("id")];
    const likely = !label && columns.find((column) => column.reason?.startsWith("named like a class"));
    const problems = columns.filter((column) => column.role === "feature" && column.problem);
    show(overview,
      html("p", {},
        `${counted(dataset.rows, "row")}, ${counted(named("feature").length, "feature")}, `,
        `${counted(named("ignored").length, "column")} left out. Label: ${label ?? "none"}. Id: ${id ?? "the row's number"}. `,
        likely && button(`Use "${likely.name}" as the label`, () => assign(likely, "label"))),
      notices("Problems", problems.slice(0, 5).map((column) => column.problem)));
  }

  function fields() {
    const changedTo = (role) => columns.filter((column) => column.role === role && column.suggested !== role);
    const [[label], [id]] = [named("label"), named("id")];
    // With its id taken away, the service would look for another among the columns left out.
    const lostId = id === undefined && columns.some((column) => column.suggested === "id");
    return {
      label,
      id_column: id,
      ignore: lostId ? named("ignored") : changedTo("ignored").map((column) => column.name),
      include: changedTo("feature").map((column) => column.name),
    };
  }

  summarise();
  list();
  const dialect = [
    dataset.separator && `Separator: "${dataset.separator}".`,
    dataset.decimal && `Decimal mark: "${dataset.decimal}".`,
  ].filter(Boolean).join(" ");
  const element = section("Check the columns",
    overview,
    notices("Notes on reading", dataset.notes),
    html("div", { class: "controls" }, field("Find a column or role", search), html("span", { class: "note" }, dialect)),
    listing);
  return { element, fields };
}
