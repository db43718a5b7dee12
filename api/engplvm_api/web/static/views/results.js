// A finished job, from `engplvm.views`. The page and the report both show this.

import { driversSection, readingSection } from "./columns.js";
import { html, notices } from "./dom.js";
import { embeddingSection, projectionsSection } from "./embedding.js";
import { kernelName, whole } from "./format.js";
import { parametersSection, rHat, tracesSection } from "./mcmc.js";
import { evidenceSection, posteriorFigures } from "./posterior.js";
import { outliersSection, scoresSection } from "./rows.js";

function answer({ result, rows, columns, classes }, facts, ...figures) {
  const all = [...facts, ["Rows", whole(rows)], ["Features", whole(columns)], classes.length > 0 && ["Classes", whole(classes.length)]];
  return html("section", { class: "card", "aria-label": "Answer" },
    html("p", { class: "answer" }, result.summary),
    html("dl", { class: "facts" }, all.filter(Boolean).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
    notices("Warnings", result.warnings.map((warning) => warning.message)),
    figures);
}

function ensembleSections(views) {
  const { result } = views;
  const facts = [["Dim", String(result.best.dim)], result.best.dim > 0 && ["Kernel", kernelName(result.best.kernel)], ["Shape", result.shape]];
  return [
    answer(views, facts, posteriorFigures(result)),
    embeddingSection(views),
    driversSection(result.axes),
    projectionsSection(views),
    evidenceSection(result),
    result.classification?.cross_validation && scoresSection(result.classification),
    outliersSection(views),
  ];
}

function mcmcSections(views) {
  const { converged, min_ess, max_r_hat, parameters } = views.result;
  const facts = [["Converged", converged ? "yes" : "no"], ["Least ESS", whole(min_ess)], ["Highest R-hat", rHat(max_r_hat)]];
  return [answer(views, facts), parametersSection(parameters), tracesSection(views)];
}

export function resultSections(views) {
  const sections = views.kind === "ensemble" ? ensembleSections(views) : mcmcSections(views);
  return [...sections, views.reading && readingSection(views.reading)];
}
