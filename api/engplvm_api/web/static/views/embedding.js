// The rows in the latent space: the best member's embedding, and other members' beside it.

import { scatterChart } from "./charts.js";
import { byClass, byColumn, byScale, byScore } from "./colourings.js";
import { button, checkbox, field, html, note, section, select, show } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { cellName, counted, fixed, percent, whole } from "./format.js";
import { chooseIn, columnByName, latestOnly, rowsOf } from "./lookups.js";
import { styleOf } from "./marks.js";
import { extent } from "./plot.js";
import { followPointer } from "./pointer.js";

const OF_COLUMN = "column:";
const UNCOLOURED = { ...styleOf(0), colour: "currentColor" };
const TYPING_PAUSE = 250;

/** The latent axes, and the rows' order, against which a single axis is drawn. */
function axesOf({ latent }) {
  return [
    ...latent.map((_, axis) => ({ title: `Axis ${axis + 1}`, value: (row) => row.latent[axis], sd: (row) => row.sd?.[axis] })),
    { title: "Row", value: (row) => row.position + 1, sd: () => null, integers: true },
  ];
}

/** The first two axes of a view that has `rows` and `latent`, and perhaps `ids` and `labels`. */
export function smallEmbedding(title, view, classes, options) {
  const [x, y] = axesOf(view);
  const { title: colour, legend, values, style } = byClass(view.labels, classes);
  const points = rowsOf(view).map((row, index) =>
    ({ id: row.id, x: x.value(row), y: y.value(row), value: values[index], style: style(values[index]) }));
  const draw = (width) => scatterChart({ width, height: 240, x, y, points, colour, legend, id: view.ids ? "Id" : "Row number" });
  return figure(title, draw, { exportWidth: 320, ...options });
}

/** [value, text, colouring] for what needs no lookup. */
function ownColourings({ embedding, classes, outliers }) {
  return [
    ["class", classes.length ? "Class" : "Plain", byClass(embedding.labels, classes)],
    ["score", "Outlier score", byScore(embedding.outlier_score, outliers.threshold)],
    embedding.prediction && ["prediction", "Prediction", byScale("Prediction", embedding.prediction)],
    embedding.pseudotime && ["pseudotime", "Pseudotime", byScale("Pseudotime", embedding.pseudotime)],
  ].filter(Boolean);
}

function embeddingCaption({ embedding: { ids, empty_rows: empty }, rows: total }) {
  return [
    ids.length < total - empty && `${whole(ids.length)} of ${counted(total, "row")} are drawn: a random sample, and the oddest.`,
    empty > 0 && `${counted(empty, "row")} with no values ${empty === 1 ? "is" : "are"} not drawn.`,
    "Ellipses reach one standard deviation. Point at a row to name it, and drag a box to zoom.",
  ].filter(Boolean).join(" ");
}

export function embeddingSection(views, source) {
  const { embedding, classes, result, offered_columns: offered } = views;
  const [axes, own] = [axesOf(embedding), ownColourings(views)];
  const rows = rowsOf(embedding).map((row, index) => ({ ...row, index }));
  const axisOptions = axes.map(({ title }, index) => [index, title]);
  const tooltip = html("div", { class: "tooltip", role: "tooltip", hidden: true });
  const [status, trouble] = [html("p", { class: "note", role: "status" }), html("div")];
  const [askRows, askColumn] = [latestOnly(trouble), latestOnly(trouble)];
  const reset = button("Zoom out", () => zoom(), { hidden: true });
  const colours = select({ onchange: ({ target }) => recolour(target.value) }, own);
  const columnOption = ({ name }) => html("option", { value: OF_COLUMN + name }, name);
  if (offered.length) colours.append(html("optgroup", { label: "Columns" }, offered.map(columnOption)));
  const controls = html("form", { class: "controls", onsubmit: (event) => event.preventDefault() },
    field("Across", select({ name: "x", onchange: () => zoom() }, axisOptions, 0)),
    field("Up", select({ name: "y", onchange: () => zoom() }, axisOptions, 1)),
    field("Colour", colours),
    source.hasUnlisted && columnByName((name) => recolour(OF_COLUMN + name)),
    classes.length > 0 && field("Show", select({ name: "only", onchange: () => chart.redraw() }, [["", "All classes"], ...classes.entries()])),
    field("Find a row", html("input", { type: "search", placeholder: "id", size: 8, oninput: ({ target }) => find(target) })),
    checkbox("Uncertainty", { name: "sd", checked: true, onchange: () => chart.redraw() }),
    reset);
  const chosen = controls.elements;
  const chosenAxes = () => [axes[chosen.x.value], axes[chosen.y.value]];
  let [colouring, domains, found] = [own[0][2], [], []];

  function describe(row) {
    if (row.latent[0] === null) return [html("strong", {}, row.id), " has no values, so it has no place."];
    const withSd = (value, sd) => `${fixed(value)}${sd == null ? "" : ` ± ${fixed(sd)}`}`;
    const lines = [
      classes[row.label],
      colours.value.startsWith(OF_COLUMN) && row.index != null && `${colouring.title}: ${colouring.values[row.index] ?? "no value"}`,
      ...axes.slice(0, -1).slice(0, 6).map(({ title, value, sd }) => `${title}: ${withSd(value(row), sd(row))}`),
      row.pseudotime != null && `Pseudotime: ${withSd(row.pseudotime, row.pseudotime_sd)}`,
      row.outlier_score != null && `Outlier score: ${fixed(row.outlier_score)}`,
    ];
    return [html("strong", {}, row.id), lines.filter(Boolean).map((line) => html("span", {}, ` ${line}`))];
  }

  function zoom(...box) {
    domains = box;
    reset.hidden = !box.length;
    chart.redraw();
  }

  function recolour(value) {
    const lookup = async () =>
      value.startsWith(OF_COLUMN) ? byColumn(await source.column(value.slice(OF_COLUMN.length))) : own.find(([key]) => key === value)[2];
    askColumn(lookup, (answer) => {
      colouring = answer;
      chooseIn(colours, value, answer.title);
      chart.redraw();
    });
  }

  function find(input) {
    const wanted = input.value.trim();
    const drawn = rows.filter((row) => row.id === wanted);
    async function others() {
      if (!wanted || rows.length === views.rows) return [];
      await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE));
      return input.value.trim() === wanted ? source.rows(wanted) : [];
    }
    askRows(others, (answer) => {
      found = [...drawn, ...(answer ?? []).filter((row) => !drawn.some(({ position }) => position === row.position))];
      const none = answer ? "No row has that id." : "No row that is drawn has that id. The embedding's CSV file has every row.";
      show(status, wanted && (found.length ? [describe(found[0]), found.length > 1 && ` ${whole(found.length)} rows have this id.`] : none));
      const outside = (row) => domains.some(([low, high], side) => ((value) => value < low || value > high)(chosenAxes()[side].value(row)));
      zoom(...(found.some(outside) ? [] : domains));
    });
  }

  function draw(width) {
    const [only, ringed] = [chosen.only?.value, new Set(found)];
    const placed = [...rows, ...found.filter((row) => row.index == null && row.latent[0] !== null)];
    const [x, y] = chosenAxes().map((axis, side) => ({ ...axis, domain: domains[side] ?? extent(placed.map(axis.value)) }));
    const point = (row) => ({
      row,
      id: row.id,
      x: x.value(row),
      y: y.value(row),
      ...(chosen.sd.checked && { xSd: x.sd(row), ySd: y.sd(row) }),
      value: colouring.values[row.index],
      style: row.index == null ? UNCOLOURED : colouring.style(colouring.values[row.index]),
      ringed: ringed.has(row),
    });
    const points = placed.filter((row) => !only || row.label === Number(only) || ringed.has(row)).map(point);
    const height = Math.round(Math.min(460, Math.max(300, 0.72 * width)));
    const drawn = scatterChart({ width, height, x, y, points, colour: colouring.title, legend: colouring.legend });
    return followPointer(drawn, { tooltip, describe: ({ row }) => describe(row), zoom });
  }

  const chart = figure(counted(axes.length - 1, "latent dim"), draw, { name: "Embedding", exportWidth: 560, caption: embeddingCaption(views) });
  const noise = result.best.dim === 0 && note("The table looks like noise, so patterns here may mean nothing.");
  return section("Embedding", noise, controls, status, trouble, chart, tooltip);
}

export function projectionsSection({ projections, classes, result }) {
  const panel = (member) => {
    const weight = result.members.length > 1 ? `, with ${percent(member.weight)} of the weight` : "";
    return smallEmbedding(cellName(member), member, classes, {
      name: `Member ${member.member} (${cellName(member)})`,
      caption: `Member ${member.member}, from the ${member.start.replaceAll("_", " ")} start${weight}.`,
    });
  };
  return section("Members' projections",
    note("Doubt any structure that only one member shows. A turn or a mirror image means nothing."),
    sideBySide(projections.map(panel)));
}
