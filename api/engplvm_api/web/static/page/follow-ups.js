// The jobs that can follow from one that has ended: grown, resumed or run again.

import { button, folded, html, note } from "../views/dom.js";
import { gridFields, specOf } from "./spec-form.js";

const MOST = 200; // repeats, or starts
const USUAL_STARTS = 5;

/** A job that extends another reuses its finished tasks. The old time limit would only stop it again. */
function extending(job, fields) {
  return { extends: job.id, time_limit: null, ...fields };
}

/** The field that Grow doubles, and its size. A search that held out no rows has nothing to repeat. */
function growable({ starts, repeats }, result) {
  if (result.repeats === 0) return ["starts", starts?.length ?? starts ?? USUAL_STARTS];
  return ["repeats", Math.max(result.repeats ?? 1, repeats ?? 1)];
}

/** `start` takes a function that gives a spec. `result` is null for a job that has none. */
export function followUpButtons(job, result, start) {
  const starter = (text, title, spec, attributes) => button(text, () => start(() => spec), { title, ...attributes });
  const rerun = (seed) => ({ ...job.spec, extends: undefined, seed });
  const [ensemble, whole] = [job.kind === "ensemble", result && !job.partial];
  const [grown, size] = ensemble && whole ? growable(job.spec, result) : [];
  const doubled = Math.min(MOST, 2 * size);
  const primary = { class: "primary" };
  return [
    doubled > size && starter("Grow", `Go on to ${doubled} ${grown}, reusing this job's work`, extending(job, { [grown]: doubled }), primary),
    !whole && (ensemble
      ? starter("Resume", "Go on from this job's finished tasks, with no time limit", extending(job), primary)
      : starter("Run in full", "Start again, with no time limit", { ...rerun(job.seed), time_limit: null }, primary)),
    starter("Rerun with a new seed", `The same job with seed ${job.seed + 1}`, rerun(job.seed + 1)),
    html("a", { class: "button", href: `#/jobs/${job.id}/similar` }, "New job on this table"),
  ];
}

export function growthForm(job, start) {
  const onsubmit = (event) => (event.preventDefault(), start(() => extending(job, specOf(form))));
  const form = html("form", { onsubmit },
    note("Dims and kernels are added to this job's. Starts and repeats are new totals. What this job has done is reused."),
    gridFields("as before", "tick those to add"),
    html("button", {}, "Start the larger job"));
  return folded("Grow in other ways", form);
}
