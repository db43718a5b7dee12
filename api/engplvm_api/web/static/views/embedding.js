// The rows in the latent space: the best member's embedding, and other members' beside it.

import { scatterChart } from "./charts.js";
import { button, checkbox, field, html, note, section, select, show } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { cellName, counted, fixed, percent, significant, whole } from "./format.js";
import { extent, styleOf } from "./plot.js";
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

/** Four equal bands of the outlier score. */
function byScore(scores) {
  const [low, high] = extent(scores, 0);
  const step = (high - low) / SCORE_COLOURS.length;
  const legend = SCORE_COLOURS.map((colour, band) => ({
    ...styleOf(0),
    colour,
    text: `${significant(low + band * step)} to ${significant(low + (band + 1) * step)}`,
  }));
  const band = (score) => Math.min(legend.length - 1, Math.floor((score - low) / step));
  return { legend, style: (row) => (scores[row] == null ? styleOf(-1) : legend[band(scores[row])]) };
}

export function embeddingSection({ embedding, classes, rows: total, result }) {
  const { ids, labels, outlier_score: scores } = embedding;
  const axes = axesOf(embedding);
  const axisOptions = axes.map(({ title }, index) => [index, title]);
  const colourings = [byClass(labels, classes), byScore(scores)];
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
    const place = axes.slice(0, -1).slice(0, 6).map(({ title, values, sd }) => `${title}: ${fixed(values[row])} ± ${fixed(sd[row])}`);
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

  const sampled = ids.length < total && `A random ${whole(ids.length)} of ${counted(total, "row")} are drawn, with the outliers added. `;
  const chart = figure(`${counted(axes.length - 1, "latent dim")}, strongest first`, draw, {
    name: "Embedding",
    exportWidth: 560,
    caption: [sampled, "Ellipses reach two standard deviations. Point at a row to name it, and drag a box to zoom."],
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
      caption: `Member ${member.member}, from the ${member.start} start, with ${percent(member.weight)} of the weight.`,
    });
  };
  return section("Members' projections",
    note("Structure that several members show can be trusted. A turn or a mirror image means nothing."),
    sideBySide(projections.map(panel)));
}
