// A finished job, from `engplvm.report.views`. The page and the report both show this.

import { axesSection } from "./axes.js";
import { readingSection } from "./columns.js";
import { html, notices } from "./dom.js";
import { embeddingSection, projectionsSection } from "./embedding.js";
import { sideBySide } from "./figure.js";
import { kernelName, whole } from "./format.js";
import { heldOutSection, parametersSection, rHat, tracesSection } from "./mcmc.js";
import { evidenceSection, posteriorFigures } from "./posterior.js";
import { outliersSection } from "./rows.js";
import { classificationSection, pseudotimeSection, regressionSection } from "./scores.js";

function ensembleFacts({ best, main_dims: main, shape, repeats }) {
  return [["Dim", best.dim], ["Main dims", best.dim > 0 ? main : null], ["Kernel", best.dim > 0 ? kernelName(best.kernel) : null], ["Shape", shape], ["Repeats", repeats || null]];
}

function mcmcFacts({ converged, min_ess, max_r_hat }) {
  return [["Converged", converged ? "yes" : "no"], ["Least ESS", whole(min_ess)], ["Highest R-hat", rHat(max_r_hat)]];
}

/** [name, value] pairs that sum a job up. */
export function factsOf({ kind, result, rows, columns, classes, reading }) {
  const withRole = (role) => reading?.columns.filter((column) => column.role === role).map((column) => column.name) ?? [];
  const besideFeatures = ["covariate", "time", "size_factor"].flatMap(withRole).length;
  return [
    ...(kind === "ensemble" ? ensembleFacts(result) : mcmcFacts(result)),
    ["Rows", whole(rows)],
    ["Features", whole(columns - besideFeatures)],
    ["Classes", classes.length || null],
    ...[["Target", "target"], ["Covariates", "covariate"], ["Time", "time"]].map(([name, role]) => [name, withRole(role).join(", ") || null]),
  ].filter(([, value]) => value != null);
}

function answerSection(views, ...figures) {
  return html("section", { class: "card", "aria-label": "Answer" },
    html("p", { class: "answer" }, views.result.summary),
    html("dl", { class: "facts" }, factsOf(views).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
    notices("Warnings", views.result.warnings.map((warning) => warning.message)),
    figures);
}

function ensembleSections(views, source) {
  const { result } = views;
  return [
    answerSection(views, sideBySide(posteriorFigures(result))),
    embeddingSection(views, source),
    axesSection(views, source),
    pseudotimeSection(views, source),
    result.classification?.cross_validation && classificationSection(result.classification),
    result.regression?.cross_validation && regressionSection(views, source),
    outliersSection(views),
    projectionsSection(views),
    evidenceSection(views),
  ];
}

function mcmcSections(views) {
  return [answerSection(views), heldOutSection(views.result), parametersSection(views.result.parameters), tracesSection(views)];
}

/** `source` is described in lookups.js. */
export function resultSections(views, source) {
  const sections = views.kind === "ensemble" ? ensembleSections(views, source) : mcmcSections(views);
  return [...sections, views.reading && readingSection(views.reading, views.result.derived_columns)];
}
