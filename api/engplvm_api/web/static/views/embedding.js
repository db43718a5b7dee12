// The rows in the latent space: the best member's embedding, and other members' beside it.

import { scatterChart } from "./charts.js";
import { button, checkbox, field, html, note, section, select, show } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { cellName, counted, fixed, percent, whole } from "./format.js";
import { styleOf } from "./plot.js";
import { followPointer } from "./pointer.js";

const SCORE_COLOURS = ["#a9c7e0", "#f2c46b", "#e5852b", "#b5202c"];

/** The latent axes, and the rows' order, against which a single axis is drawn. */
function axesOf({ latent, latent_sd, rows }) {
  return [
    ...latent.map((values, axis) => ({ title: `Axis ${axis + 1}`, values, sd: latent_sd?.[axis] })),
    { title: "Row", values: rows.map((row) => row + 1), integers: true },
  ];
}

function byClass(labels, classes) {
  const legend = classes.map((text, index) => ({ text, ...styleOf(index) }));
  if (classes.length && labels.includes(-1)) legend.push({ text: "(no label)", ...styleOf(-1) });
  return { legend, style: (row) => styleOf(classes.length ? labels[row] : 0) };
}

function byScore(scores, odd) {
  const steps = [odd / 2, odd, 2 * odd];
  const names = [`Score to ${steps[0]}`, `${steps[0]} to ${steps[1]}`, `${steps[1]} to ${steps[2]}`, `over ${steps[2]}`];
  const legend = SCORE_COLOURS.map((colour, band) => ({ ...styleOf(band), colour, text: names[band] }));
  return { legend, style: (row) => legend[steps.filter((step) => scores[row] > step).length] };
}

export function embeddingSection({ embedding, classes, rows: total, result, outliers }) {
  const { ids, labels, outlier_score: scores } = embedding;
  const axes = axesOf(embedding);
  const latentAxes = axes.slice(0, -1);
  const axisOptions = axes.map(({ title }, index) => [index, title]);
  const colourings = [byClass(labels, classes), byScore(scores, outliers.threshold)];
  const tooltip = html("div", { class: "tooltip", role: "tooltip", hidden: true });
  const found = html("p", { class: "note", role: "status" });
  const reset = button("Zoom out", () => zoom(), { hidden: true });
  const controls = html("form", { class: "controls", oninput: changed, onsubmit: (event) => event.preventDefault() },
    field("Across", select({ name: "x" }, axisOptions, 0)),
    field("Up", select({ name: "y" }, axisOptions, 1)),
    field("Colour", select({ name: "colour" }, [[0, classes.length ? "Class" : "Plain"], [1, "Outlier score"]])),
    classes.length > 0 && field("Show", select({ name: "only" }, [["", "All classes"], ...classes.entries()])),
    field("Find a row", html("input", { name: "find", type: "search", placeholder: "id", size: 8 })),
    checkbox("Uncertainty", { name: "sd", checked: true }),
    reset);
  const chosen = controls.elements;
  let domains = [];
  let ringed = [];

  function describe(row) {
    const place = latentAxes.slice(0, 6).map(({ title, values, sd }) => `${title}: ${fixed(values[row])} ± ${fixed(sd[row])}`);
    const lines = [classes[labels[row]], ...place, `Outlier score: ${fixed(scores[row])}`];
    return [html("strong", {}, ids[row]), lines.map((line) => line && html("span", {}, ` ${line}`))];
  }

  function zoom(...box) {
    domains = box;
    reset.hidden = !box.length;
    chart.redraw();
  }

  function changed({ target }) {
    const wanted = chosen.find.value.trim();
    ringed = wanted ? [...ids.keys()].filter((row) => ids[row] === wanted) : [];
    show(found, wanted && (ringed.length ? describe(ringed[0]) : "No row that is drawn has that id."));
    zoom(...(target === chosen.x || target === chosen.y ? [] : domains));
  }

  function draw(width) {
    const [x, y] = [chosen.x, chosen.y].map(({ value }, side) => ({
      ...axes[value],
      domain: domains[side],
      ...(!chosen.sd.checked && { sd: null }),
    }));
    const only = chosen.only?.value;
    const rows = [...ids.keys()].filter((row) => !only || labels[row] === Number(only));
    const height = Math.round(Math.min(460, Math.max(300, 0.72 * width)));
    const drawn = scatterChart({ width, height, x, y, rows, ringed, ...colourings[chosen.colour.value] });
    return followPointer(drawn, { rows, x: x.values, y: y.values, tooltip, describe, zoom });
  }

  function csvLines() {
    const names = latentAxes.flatMap(({ title }) => [title, `${title} sd`]);
    const place = (row) => latentAxes.flatMap(({ values, sd }) => [values[row], sd[row]]);
    return [["Id", "Class", ...names], ...ids.map((id, row) => [id, classes[labels[row]], ...place(row)])];
  }

  const sampled = ids.length < total && `${whole(ids.length)} of ${counted(total, "row")} are drawn: a random sample, and the oddest. `;
  const chart = figure(`${counted(latentAxes.length, "latent dim")}, strongest first`, draw, {
    name: "Embedding",
    exportWidth: 560,
    lines: !sampled && csvLines,
    caption: [sampled, "Ellipses reach one standard deviation. Point at a row to name it, and drag a box to zoom."],
  });
  const noise = result.best.dim === 0 && note("The table looks like noise, so patterns here may mean nothing.");
  return section("Embedding", noise, controls, found, chart, tooltip);
}

export function projectionsSection({ projections, classes }) {
  const panel = (member) => {
    const [x, y] = axesOf(member);
    const rows = [...member.rows.keys()];
    const draw = (width) => scatterChart({ width, height: 240, x, y, rows, ...byClass(member.labels, classes) });
    return figure(cellName(member), draw, {
      name: `Member ${member.member}`,
      exportWidth: 320,
      caption: `Member ${member.member}, from the ${member.start.replaceAll("_", " ")} start, with ${percent(member.weight)} of the weight.`,
    });
  };
  return section("Members' projections",
    note("Doubt any structure that only one member shows. A turn or a mirror image means nothing."),
    sideBySide(projections.map(panel)));
}
