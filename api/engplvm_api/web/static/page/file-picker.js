// Choosing a table, and the options that settle how it is read.

import { checkbox, field, folded, html, select, show } from "../views/dom.js";

const AUTOMATIC = ["", "automatic"];

/** Options go by their names in the API, which is how error messages speak of them. */
function optionFields() {
  const choice = (name, values) => select({ name }, [AUTOMATIC, ...values.map((value) => [value, value])]);
  const input = (name, attributes) => html("input", { name, placeholder: "automatic", ...attributes });
  const row = (name, min) => input(name, { type: "number", min });
  return [
    [choice("separator", [",", ";", "|", "tab", "space"]), "Between cells"],
    [choice("decimal", [".", ","]), "The decimal mark"],
    [row("header_row", 0), "Holds the names; 0 for none"],
    [row("first_row", 1), "The first row of data"],
    [row("last_row", 1), "The last row of data"],
    [input("sheet"), "Of a workbook"],
    [input("encoding"), "Such as cp1252"],
    [input("missing", { placeholder: "-999|n.d." }), "More spellings of a gap"],
  ].map(([control, hint]) => field(control.name, control, hint));
}

/** `read(file, options)` runs in `status` for each file chosen, and again when options are applied. */
export function filePicker(prompt, status, read) {
  let file = null;
  const chosenName = html("span", { class: "note" }, "CSV, TSV, xlsx, Parquet, npy or JSON rows");
  const form = html("form", { onsubmit: (event) => (event.preventDefault(), start()) },
    html("div", { class: "fields" }, optionFields()),
    html("div", { class: "controls" },
      checkbox("keep_empty_rows", { name: "keep_empty_rows", value: "true" }),
      html("button", {}, "Read again")));
  const options = folded("Reading options", form);
  const input = html("input", { type: "file", "aria-label": prompt, onchange: chosen });

  function chosen() {
    if (!input.files.length) return;
    // One file's options would misread the next.
    if (file && file.name !== input.files[0].name) form.reset();
    [file] = input.files;
    input.value = ""; // so that the same file can be chosen again once it is mended
    show(chosenName, file.name);
    start();
  }

  function start() {
    const given = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
    const sent = file;
    if (!sent) return input.click();
    status.run(`Reading ${sent.name}…`, () =>
      read(sent, given).catch((error) => {
        options.open ||= error.message.includes("option");
        throw error;
      }));
  }

  // The input covers the zone, so the browser itself handles a dropped file.
  return [html("div", { class: "drop-zone" }, input, html("strong", {}, `${prompt}, or drop one here`), chosenName), options];
}
