// The kind of job and its most used options. An empty field keeps the service's default.

import { checkbox, field, folded, html, select } from "../views/dom.js";
import { kernelName } from "../views/format.js";
import { fillIn, typedIn } from "./drafts.js";
import { CONTROL_NAMES } from "./wording.js";

const KERNELS = ["rbf", "matern52", "matern32", "exponential", "rational_quadratic", "periodic", "linear"];
const KINDS = [
  ["ensemble", "An ensemble of Bayesian GPLVMs. A label or a target is optional."],
  ["gp_mcmc", "Sampled by MCMC. It needs a label."],
];
const NUMBERS = ["starts", "repeats", "iterations", "chains", "warmup", "draws", "time_limit", "seed"];

function numberField(name, attributes, hint) {
  return field(CONTROL_NAMES[name], html("input", { name, type: "number", min: 1, placeholder: "automatic", ...attributes }), hint);
}

/** The fields in which an ensemble can grow. `blank` says what an empty one stands for. */
export function gridFields(blank, kernelHint, ...others) {
  const dims = { name: "dims", placeholder: blank, pattern: String.raw`\s*\d[\d,\s]*`, title: "Such as 1, 2, 3" };
  return [
    html("div", { class: "fields" },
      field(CONTROL_NAMES.dims, html("input", dims), dims.title),
      numberField("starts", { placeholder: blank }, "Fits of each kernel and dim"),
      numberField("repeats", { placeholder: blank }, "Searches that are pooled"),
      others),
    html("fieldset", { class: "controls" },
      html("legend", {}, `${CONTROL_NAMES.kernels} (${kernelHint})`),
      KERNELS.map((value) => checkbox(kernelName(value), { name: "kernels", value }))),
  ];
}

function parseMore(text = "") {
  try {
    const more = JSON.parse(text.trim() || "{}");
    if (more?.constructor === Object) return more;
    throw new Error("It is not an object.");
  } catch (error) {
    throw new Error(`"More fields" must be a JSON object, such as {"scaling": "global"}. ${error.message}`);
  }
}

/** The fields that a form's enabled controls give. It throws if "More fields" cannot be read. */
export function specOf(form) {
  const given = new FormData(form);
  const { more, ...spec } = Object.fromEntries([...given].filter(([, value]) => value !== ""));
  for (const name of NUMBERS.filter((number) => number in spec)) spec[name] = Number(spec[name]);
  if (spec.kernels) spec.kernels = given.getAll("kernels");
  if (spec.dims) spec.dims = spec.dims.match(/\d+/g).map(Number);
  return { ...spec, ...parseMore(more) };
}

/** What to type for these fields. One that no control can hold goes under "More fields". */
export function typedFor(spec) {
  const [pairs, more] = [[], {}];
  for (const [name, value] of Object.entries(spec)) {
    if (name === "dims") pairs.push([name, value.join(", ")]);
    else if (name === "kernels" && value.every((kernel) => KERNELS.includes(kernel))) pairs.push(...value.map((kernel) => [name, kernel]));
    else if (["kind", "missing_codes", ...NUMBERS].includes(name) && typeof value !== "object") pairs.push([name, String(value)]);
    else more[name] = value;
  }
  return Object.keys(more).length ? [...pairs, ["more", JSON.stringify(more)]] : pairs;
}

/** `typed` fills the form, `changed` gets what is typed after each change, and `submit` gets the form. */
export function specForm(typed, changed, submit) {
  const groups = {
    ensemble: html("fieldset", {}, gridFields("automatic", "tick none for the usual ones", numberField("iterations"))),
    gp_mcmc: html("fieldset", { class: "fields" }, numberField("chains"), numberField("warmup", { min: 0 }), numberField("draws")),
  };
  const showKind = () => {
    for (const [kind, group] of Object.entries(groups)) group.hidden = group.disabled = kind !== form.elements.kind.value;
  };
  const kindCard = ([value, hint]) =>
    html("label", { class: "kind" },
      html("input", { type: "radio", name: "kind", value }),
      html("span", {}, html("strong", {}, CONTROL_NAMES[value]), html("small", {}, hint)));
  const options = folded("Job options",
    Object.values(groups),
    html("div", { class: "fields" },
      numberField("time_limit", { placeholder: "none", min: 0, step: "any" }, "In seconds"),
      numberField("seed", { min: 0, placeholder: "0" }),
      field(CONTROL_NAMES.missing_codes, select({ name: "missing_codes" }, [["", "are gaps"], ["none", "are values"]]))),
    field("More fields", html("textarea", { name: "more", rows: 2, spellcheck: "false", placeholder: '{"scaling": "global"}' }), "Any others of the spec, as JSON"));
  const oninput = () => (showKind(), changed(typedIn(form)));
  const form = html("form", { oninput, onsubmit: (event) => (event.preventDefault(), submit(form)) },
    html("fieldset", { class: "side-by-side", "aria-label": "Kind of job" }, KINDS.map(kindCard)),
    options,
    html("div", { class: "controls" },
      field(CONTROL_NAMES.name, html("input", { name: "name", placeholder: "optional" })),
      html("button", { class: "primary" }, "Start the job")));
  fillIn(form, typed);
  showKind();
  options.open = typed.some(([name]) => !["kind", "name"].includes(name));
  // The browser cannot point at a wrong field that is folded away.
  form.addEventListener("invalid", () => (options.open = true), { capture: true });
  return form;
}
