// How each column was read, and which columns follow from others.

import { folded, html, note, notices, section } from "./dom.js";
import { counted, whole } from "./format.js";
import { table } from "./table.js";

export function roleName(role) {
  return role.replace("_", " ");
}

export function derivedTable(derived) {
  return derived?.length > 0 && [
    html("h3", {}, "Derived columns"),
    note("These follow from other columns. They earn no dim, and still get answers."),
    table("Derived columns", [
      ["Column", (column) => column.name],
      ["Follows from", (column) => column.from.join("; ")],
      ["How", (column) => column.relation.replace("_", " ")],
    ], derived),
  ];
}

export function readingSection({ notes, columns, total }, derived) {
  const unused = columns.filter((column) => column.role === "ignored").length;
  const typed = columns.some((column) => column.column_type);
  return section("How the table was read",
    notices("Notes on reading", notes),
    derivedTable(derived),
    folded(`${counted(total, "column")}, ${unused === columns.length ? "over " : ""}${unused || "none"} left out`,
      columns.length < total && note(`The first ${columns.length} are listed, features last.`),
      table("Columns", [
        ["Column", (column) => column.name],
        ["Role", (column) => roleName(column.role)],
        ["Why that role", (column) => column.reason],
        ["Type", (column) => column.column_type ?? column.type],
        typed && ["Why that type", (column) => column.type_reason],
        ["Missing", (column) => column.missing, whole],
      ], columns)));
}
