// Two finished jobs, side by side.

import { lineChart } from "../views/charts.js";
import { html, note, section } from "../views/dom.js";
import { smallEmbedding } from "../views/embedding.js";
import { figure, sideBySide } from "../views/figure.js";
import { fixed, percent, significant } from "../views/format.js";
import { factsOf } from "../views/results.js";
import { accuracyText } from "../views/scores.js";
import { table } from "../views/table.js";
import { call } from "./api.js";
import { tableName, viewsOf } from "./job.js";

function described({ job, views }) {
  const { summary, classification, regression, held_out: heldOut } = views.result;
  const [classifier, regressor] = [classification?.cross_validation?.ensemble ?? heldOut, regression?.cross_validation?.ensemble];
  return [
    ["Table", tableName(job)],
    ["Answer", summary],
    ...factsOf(views),
    ["Seed", job.seed],
    ["Partial", job.partial ? "yes" : "no"],
    ...(classifier ? [["Accuracy", accuracyText(classifier.accuracy)], ["Log loss", fixed(classifier.log_loss, 3)]] : []),
    ...(regressor ? [["RMSE", significant(regressor.rmse)]] : []),
  ];
}

/** `valuesOf(side)` gives [name, value] pairs. */
function pairedTable(title, sides, valuesOf, keep = () => true) {
  const values = sides.map((side) => new Map(valuesOf(side)));
  const names = [...new Set(values.flatMap((ofSide) => [...ofSide.keys()]))].filter((name) => keep(name, ...values.map((ofSide) => ofSide.get(name))));
  const columns = sides.map(({ job }, side) => [job.name, (name) => values[side].get(name) ?? "–"]);
  return names.length > 0 ? table(title, [["What", (name) => name], ...columns], names, { size: names.length }) : note("None.");
}

function posteriorsSection(sides) {
  const posteriors = sides.map(({ views }) => views.result.dimension_posterior ?? {});
  if (posteriors.some((posterior) => Object.keys(posterior).length < 2)) return null;
  const dims = Object.keys({ ...posteriors[0], ...posteriors[1] });
  const overlap = dims.reduce((sum, dim) => sum + Math.min(...posteriors.map((posterior) => posterior[dim] ?? 0)), 0);
  const series = sides.map(({ job }, side) => ({ name: job.name, points: Object.entries(posteriors[side]).map(([dim, share]) => [Number(dim), share]) }));
  const axes = { x: { title: "Dim", integers: true }, y: { title: "Probability", domain: [-0.04, 1.04] } };
  const draw = (width) => lineChart({ width, height: 240, ...axes, series, of: "Job", dots: true });
  return section("Dimension", sideBySide(figure("Dimension posteriors", draw, { caption: `They have ${percent(overlap)} of their probability in common.` })));
}

export async function compareScreen(...ids) {
  const jobs = await Promise.all(ids.map((id) => call("GET", `jobs/${id}`)));
  const sides = await Promise.all(jobs.map(async (job) => ({ job, views: await viewsOf(job) })));
  const embedded = sides.filter(({ views }) => views.embedding);
  const options = ({ job }) => Object.entries(job.spec).filter(([, value]) => value !== null).map(([name, value]) => [name, JSON.stringify(value)]);
  const differs = (name, first, second) => first !== second && !["dataset_id", "extends"].includes(name);
  return [
    html("h1", {}, `${jobs[0].name} and ${jobs[1].name}`),
    section("Answers", pairedTable("Answers", sides, described)),
    posteriorsSection(sides),
    embedded.length > 0 && section("Embeddings",
      note("A turn or a mirror image means nothing."),
      sideBySide(embedded.map(({ job, views }) => smallEmbedding(job.name, views.embedding, views.classes, { name: `Embedding of ${job.name}` })))),
    section("Differences in the specs", pairedTable("Differences in the specs", sides, options, differs)),
  ];
}
