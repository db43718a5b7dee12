// The entry point of report.html.

import { html, section } from "./dom.js";
import { rowsOf } from "./lookups.js";
import { resultSections } from "./results.js";
import { predictionsTable } from "./rows.js";

const embedded = JSON.parse(document.getElementById("data").textContent);
const { column_views: carriedColumns, other_rows: carriedRows } = embedded.views;
const carriedColumn = async (name) => carriedColumns.find((column) => column.name === name);
const carried = {
  column: carriedColumn,
  course: carriedColumn,
  rows: async (id) => carriedRows && rowsOf(carriedRows).filter((row) => row.id === id),
};
document.querySelector("main").append(
  html("div", {},
    resultSections({ ...embedded.views, ...(!carriedColumns && { offered_columns: [] }) }, carried),
    embedded.predictions && section("Predictions", predictionsTable(embedded.predictions))));
