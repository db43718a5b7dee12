// The kind of job and its most used options. An empty field keeps the service's default.

import { checkbox, field, folded, html } from "../views/dom.js";
import { kernelName } from "../views/format.js";

const KERNELS = ["rbf", "matern52", "matern32", "exponential", "rational_quadratic", "periodic", "linear"];
const KINDS = [
  ["ensemble", "Dimension, embedding and classes", "An ensemble of Bayesian GPLVMs. A label is optional."],
  ["gp_mcmc", "Fully Bayesian GP classifier", "Sampled by MCMC. It needs a label."],
];

function numberField(label, name, attributes) {
  return field(label, html("input", { name, type: "number", min: 1, placeholder: "automatic", ...attributes }));
}

function parseMore(text) {
  try {
    const more = JSON.parse(text.trim() || "{}");
    if (more?.constructor === Object) return more;
    throw new Error("It is not an object.");
  } catch (error) {
    throw new Error(`"More fields" must be a JSON object, such as {"scaling": "global"}. ${error.message}`);
  }
}

function specOf(form) {
  const given = new FormData(form);
  const spec = { kind: given.get("kind") };
  for (const { name, value } of form.querySelectorAll("input[type=number]:enabled")) {
    if (value) spec[name] = Number(value);
  }
  if (given.has("kernels")) spec.kernels = given.getAll("kernels");
  if (given.get("dims")) spec.dims = given.get("dims").match(/\d+/g).map(Number);
  return { ...spec, ...parseMore(given.get("more")) };
}

/** `submit` gets a function that gives the spec, or throws. */
export function specForm(submit) {
  const groups = {
    ensemble: html("fieldset", {},
      html("div", { class: "fields" },
        field("Dims", html("input", { name: "dims", placeholder: "automatic", pattern: String.raw`\s*\d[\d,\s]*`, title: "Such as 1, 2, 3" }), "Such as 1, 2, 3"),
        numberField("Starts", "starts"),
        numberField("Iterations", "iterations")),
      html("fieldset", { class: "controls" },
        html("legend", {}, "Kernels (tick none for the usual ones)"),
        KERNELS.map((value) => checkbox(kernelName(value), { name: "kernels", value })))),
    gp_mcmc: html("fieldset", { class: "fields" },
      numberField("Chains", "chains"),
      numberField("Warm-up", "warmup", { min: 0 }),
      numberField("Draws", "draws")),
  };
  const choose = (chosen) => {
    for (const [kind, group] of Object.entries(groups)) group.hidden = group.disabled = kind !== chosen;
  };
  const kindCard = ([value, title, hint], index) =>
    html("label", { class: "kind" },
      html("input", { type: "radio", name: "kind", value, checked: index === 0, onchange: () => choose(value) }),
      html("span", {}, html("strong", {}, title), html("small", {}, hint)));
  choose("ensemble");
  const form = html("form", { onsubmit: (event) => (event.preventDefault(), submit(() => specOf(form))) },
    html("fieldset", { class: "side-by-side", "aria-label": "Kind of job" }, KINDS.map(kindCard)),
    folded("Job options",
      Object.values(groups),
      html("div", { class: "fields" },
        numberField("Time limit in seconds", "time_limit", { placeholder: "none" }),
        numberField("Seed", "seed", { min: 0, placeholder: "0" })),
      field("More fields", html("textarea", { name: "more", rows: 2, spellcheck: "false", placeholder: '{"scaling": "global"}' }), "Any others of the spec, as JSON")),
    html("button", { class: "primary" }, "Start the job"));
  // The browser cannot point at a wrong field that is folded away.
  form.addEventListener("invalid", () => (form.querySelector("details").open = true), { capture: true });
  return form;
}
