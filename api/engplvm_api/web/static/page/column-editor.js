// How a table was read, with each column's role and type open to change.

import { roleName } from "../views/columns.js";
import { button, field, folded, html, note, notices, section, select, show } from "../views/dom.js";
import { counted } from "../views/format.js";
import { table } from "../views/table.js";
import { ROLES, rolesOf, TYPED_ROLES, TYPES, withRole, withType } from "./roles.js";
import { reworded } from "./wording.js";

const LEVEL_BREAK = " | ";
const ROLE_GUIDE = [
  ["feature", "is modelled, and shapes the dimension and the embedding."],
  ["covariate", "is a known cause, such as a batch. Its effect is kept out of the embedding."],
  ["label", "holds the class to predict."],
  ["target", "holds the number to predict."],
  ["id", "names each row."],
  ["time", "guides the first axis, which then gives each row a pseudotime."],
  ["size factor", "scales each row's counts."],
];

function previewTable({ columns, preview, preview_rows: numbers }) {
  if (!preview?.length) return null;
  const cells = preview[0].map((_, column) => [columns[column].name, (row) => preview[row][column]]);
  return html("div", { class: "preview" },
    html("h3", {}, "The first rows, as they were read"),
    table("First rows", [["Row in the file", (row) => numbers[row]], ...cells], [...preview.keys()], { csv: false }),
    cells.length < columns.length && note(`Only the first ${cells.length} columns are shown.`));
}

function dialectOf({ separator, decimal }) {
  return [separator && `Separator: "${separator}".`, decimal && `Decimal mark: "${decimal}".`].filter(Boolean).join(" ");
}

/** `changed` gets the choices after each change. roles.js describes them. */
export function columnEditor(dataset, choices, changed) {
  const { columns } = dataset;
  const [overview, listing] = [html("div", { role: "status" }), html("div")];
  const search = html("input", { type: "search", oninput: list });
  const controls = new Map(); // of the columns that have been listed
  let roles = rolesOf(columns, choices);
  const named = (role) => columns.filter(({ name }) => roles.get(name) === role).map(({ name }) => name);

  function choose(updated) {
    choices = updated;
    roles = rolesOf(columns, choices);
    [...controls.keys()].forEach(refresh);
    summarise();
    changed(choices);
  }

  function refresh(column) {
    const { role, roleReason, type, typeReason, order } = controls.get(column);
    const chosenType = new Map(choices.types).get(column.name);
    role.value = roles.get(column.name);
    show(roleReason, role.value === column.role ? reworded(column.reason) : "your choice");
    type.hidden = !TYPED_ROLES.includes(role.value);
    type.value = Array.isArray(chosenType) ? "ordinal" : (chosenType ?? "");
    order.hidden = type.hidden || !Array.isArray(chosenType);
    if (!order.hidden && order !== document.activeElement) order.value = chosenType.join(LEVEL_BREAK);
    const found = role.value === "feature" && column.column_type;
    show(type.options[0], found ? `${found} (automatic)` : "automatic");
    show(typeReason, type.hidden ? column.type : chosenType ? (order.hidden ? "your choice" : "lowest level first") : found ? reworded(column.type_reason) : null);
  }

  function controlsOf(column) {
    const { name } = column;
    if (!controls.has(column)) {
      const menu = (label, options, update) =>
        select({ "aria-label": `${label} of ${name}`, onchange: ({ target }) => choose(update(target.value)) }, options);
      controls.set(column, {
        role: menu("Role", ROLES.map((role) => [role, roleName(role)]), (role) => withRole(columns, choices, name, role)),
        type: menu("Type", ["", ...TYPES].map((type) => [type, type]), (type) =>
          withType(choices, name, type === "ordinal" && column.levels?.length ? column.levels : type)),
        order: html("input", {
          "aria-label": `Levels of ${name}, lowest first`,
          oninput: ({ target }) => choose(withType(choices, name, target.value.split(LEVEL_BREAK.trim()).map((level) => level.trim()))),
        }),
        roleReason: html("small"),
        typeReason: html("small"),
      });
      refresh(column);
    }
    return controls.get(column);
  }

  function list() {
    const wanted = search.value.trim().toLowerCase();
    const matching = columns.filter(({ name, column_type: type }) =>
      name.toLowerCase().includes(wanted) || [roleName(roles.get(name)), type].includes(wanted));
    // What is not a plain feature needs a look, and must not be buried on a later page.
    const plain = ({ name, role }) => role === "feature" && roles.get(name) === role;
    matching.sort((a, b) => plain(a) - plain(b));
    const explained = (...parts) => (column) => html("div", { class: "explained" }, parts.map((part) => controlsOf(column)[part]));
    show(listing, table("Columns", [
      ["Column", (column) => column.name],
      ["Role", explained("role", "roleReason")],
      ["Type", explained("type", "order", "typeReason")],
      ["Missing", (column) => column.missing, String],
    ], matching, { csv: false, stacks: true }));
  }

  function offer(role, sign) {
    const likely = !named(role).length && columns.find(({ name, reason }) => reason?.startsWith(sign) && roles.get(name) === "ignored");
    return likely && button(`Use "${likely.name}" as the ${role}`, () => choose(withRole(columns, choices, likely.name, role)));
  }

  function summarise() {
    const [[label], [id]] = [named("label"), named("id")];
    const problems = columns.filter((column) => roles.get(column.name) === "feature" && column.problem);
    const others = [["Target", "target"], ["Covariates", "covariate"], ["Time", "time"], ["Size factor", "size_factor"]];
    show(overview,
      html("p", {},
        `${counted(dataset.rows, "row")}, ${counted(named("feature").length, "feature")}, `,
        `${counted(named("ignored").length, "column")} left out. Label: ${label ?? "none"}. Id: ${id ?? "the row's number"}. `,
        others.map(([title, role]) => named(role).length > 0 && `${title}: ${named(role).join(", ")}. `),
        offer("label", "named like a class"),
        offer("target", "named like a target")),
      notices("Problems", problems.slice(0, 5).map((column) => reworded(column.problem))));
  }

  summarise();
  list();
  return section("Check the columns",
    overview,
    notices("Notes on reading", dataset.notes.map(reworded)),
    previewTable(dataset),
    html("div", { class: "controls" }, field("Find a column, role or type", search), html("span", { class: "note" }, dialectOf(dataset))),
    listing,
    folded("What the roles mean", html("ul", {}, ROLE_GUIDE.map(([role, text]) => html("li", {}, html("strong", {}, role), `: ${text}`)))));
}
