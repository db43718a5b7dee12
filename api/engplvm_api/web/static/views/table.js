// Paged tables, and their CSV.

import { button, html, save, show } from "./dom.js";
import { slug, whole } from "./format.js";

const PAGE_ROWS = 10;

/** The same rule as `engplvm.report.outputs`, for a report that has no service to ask. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const formula = /^\s*[-=+@]|^[\t\r]/.test(value) && !/^[-+]\d*\.?\d*([eE][-+]?\d+)?$/.test(value);
  return `"${formula ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

/** `lines` are lists of cells, and the first holds the names. */
export function csvButton(title, lines) {
  const download = () => {
    const text = lines().map((line) => `${line.map(csvCell).join(",")}\n`);
    save(new Blob(text, { type: "text/csv" }), `${slug(title)}.csv`);
  };
  return button("CSV", download, { class: "small", "aria-label": `${title} as CSV` });
}

export function pager(offset, size, total, go) {
  const step = (text, to, disabled) => button(text, () => go(to), { class: "small", disabled });
  return (
    total > size &&
    html("span", { class: "pager" },
      step("Previous", Math.max(0, offset - size), offset === 0),
      html("span", {}, `${whole(offset + 1)} to ${whole(Math.min(offset + size, total))} of ${whole(total)}`),
      step("Next", offset + size, offset + size >= total))
  );
}

/** A column is [heading, value of a row, format], or false to leave it out. One with a format holds numbers. */
export function table(title, offered, rows, { size = PAGE_ROWS, csv = true, stacks = false } = {}) {
  const columns = offered.filter(Boolean);
  const [body, pages] = [html("tbody"), html("span")];
  const cell = (row, [text, value, format]) =>
    html("td", { class: format && "number", "data-heading": stacks && text }, format ? format(value(row)) : value(row));
  const heading = ([text, , format]) => html("th", { scope: "col", class: format && "number" }, text);
  const lines = () => [columns.map(([text]) => text), ...rows.map((row) => columns.map(([, value]) => value(row)))];
  const turnTo = (offset) => {
    const pressed = pages.contains(document.activeElement) && document.activeElement.textContent;
    show(body, rows.slice(offset, offset + size).map((row) => html("tr", {}, columns.map((column) => cell(row, column)))));
    show(pages, pager(offset, size, rows.length, turnTo));
    [...pages.querySelectorAll("button")].find((step) => step.textContent === pressed)?.focus();
  };
  turnTo(0);
  return html("div", {},
    html("div", { class: "scrolls", tabindex: 0 },
      html("table", { "aria-label": title, class: stacks && "stacks" }, html("thead", {}, html("tr", {}, columns.map(heading))), body)),
    html("div", { class: "table-foot" }, pages, csv && csvButton(title, lines)));
}
