// What a job says about columns: which drive each axis, and how each was read.

import { barChart } from "./charts.js";
import { folded, note, notices, section } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { counted, percent, whole } from "./format.js";
import { table } from "./table.js";

const DRIVERS = 6;

export function driversSection(axes) {
  const panel = ({ columns }, index) => {
    const bars = columns.slice(0, DRIVERS).map(({ name, share }) => ({ name, value: share, text: percent(share) }));
    return figure(`Axis ${index + 1}`, (width) => barChart(width, bars), {
      name: `Columns of axis ${index + 1}`,
      lines: () => [["column", "share"], ...columns.map(({ name, share }) => [name, share])],
      exportWidth: 360,
    });
  };
  return section("Columns that drive each axis",
    note("Each column's share of the change along the axis."),
    sideBySide(axes.map(panel)));
}

/** `role(column)` and `why(column)` fill the last two cells. */
export function columnTable(columns, role, why, options) {
  return table("Columns", [
    ["Column", (column) => column.name],
    ["Role", role],
    ["Why", why],
    ["Type", (column) => column.type],
    ["Missing", (column) => column.missing, whole],
  ], columns, options);
}

export function readingSection({ notes, columns, total }) {
  const unused = columns.filter((column) => column.role === "ignored").length;
  return section("How the table was read",
    notices("Notes on reading", notes),
    folded(`${counted(total, "column")}, ${unused === columns.length ? "over " : ""}${unused || "none"} left out`,
      columns.length < total && note(`The first ${columns.length} are listed, features last.`),
      columnTable(columns, (column) => column.role, (column) => column.reason)));
}
