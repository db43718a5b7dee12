// Choosing a table, and the options that settle how it is read.

import { checkbox, field, folded, html, note, select, show } from "../views/dom.js";
import { fillIn, typedIn } from "./drafts.js";
import { CONTROL_NAMES } from "./wording.js";

const AUTOMATIC = ["", "automatic"];

function optionFields() {
  const choice = (name, values) => select({ name }, [AUTOMATIC, ...values.map((value) => [value, value])]);
  const input = (name, attributes) => html("input", { name, placeholder: "automatic", ...attributes });
  const row = (name, min) => input(name, { type: "number", min });
  return [
    [choice("separator", [",", ";", "|", "tab", "space"]), "Between cells"],
    [choice("decimal", [".", ","]), "As in 1.5 or 1,5"],
    [row("header_row", 0), "Holds the names; 0 for none"],
    [row("first_row", 1), "Of data"],
    [row("last_row", 1), "Of data"],
    [input("sheet"), "Or the part of an archive"],
    [input("layer"), "Of an .h5ad file"],
    [input("encoding"), "Such as cp1252"],
    [input("missing", { placeholder: "-999|n.d." }), "More spellings of a gap"],
  ].map(([control, hint]) => field(CONTROL_NAMES[control.name], control, hint));
}

/** Tells a file from another of its name, and from itself once it has been changed. */
export function fileIdentity({ name, size, lastModified }) {
  return JSON.stringify([name, size, lastModified]);
}

/**
 * `read(file, options)` runs in `status` for each file chosen, and again when options are applied.
 * `earlier` is {name, identity, options, file} of a reading to go on from. A reload loses its file.
 */
export function filePicker(prompt, status, read, earlier = {}) {
  let { file, identity, options: used = {} } = earlier;
  const chosenName = html("span", { class: "note" }, earlier.name ?? "CSV, Excel, Parquet, JSON, SPSS, Stata, h5ad and more");
  const cleared = note();
  const form = html("form", { onsubmit: (event) => (event.preventDefault(), start()) },
    html("div", { class: "fields" }, optionFields()),
    html("div", { class: "controls" },
      ["keep_empty_rows", "transpose"].map((name) => checkbox(CONTROL_NAMES[name], { name, value: "true" })),
      html("button", {}, "Read again")));
  const options = folded("Reading options", form);
  const input = html("input", { type: "file", "aria-label": prompt, onchange: chosen });

  function chosen() {
    if (!input.files.length) return;
    [file] = input.files;
    input.value = ""; // so that the same file can be chosen again once it is mended
    // One file's options would misread the next, so only those typed since are kept.
    const stale = ([name, value]) => fileIdentity(file) !== identity && used[name] === value;
    const dropped = typedIn(form).filter(stale).map(([name]) => CONTROL_NAMES[name]);
    fillIn(form, typedIn(form).filter((pair) => !stale(pair)));
    show(cleared, dropped.length > 0 && `This file is new or has changed, so the last one's options were cleared: ${dropped.join(", ")}.`);
    show(chosenName, file.name);
    start();
  }

  function start() {
    if (!file) return input.click();
    const [sent, given] = [file, Object.fromEntries(typedIn(form))];
    [identity, used] = [fileIdentity(sent), given];
    status.run(`Reading ${sent.name}…`, () =>
      read(sent, given).catch((error) => {
        options.open ||= Object.keys(CONTROL_NAMES).some((name) => form.elements[name] && error.message.includes(`"${name}"`));
        throw error;
      }));
  }

  fillIn(form, Object.entries(used));
  options.open = Object.keys(used).length > 0;
  // The input covers the zone, so the browser itself handles a dropped file.
  return [html("div", { class: "drop-zone" }, input, html("strong", {}, `${prompt}, or drop one here`), chosenName), cleared, options];
}
