// What the axes mean: the columns that load on each, and how one column changes along one.

import { barChart, heatMap, lineChart } from "./charts.js";
import { field, html, note, section, select, show } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { percent, whole } from "./format.js";
import { chooseIn, columnByName, latestOnly } from "./lookups.js";

const DRIVERS = 6;

function loadingsFigure({ columns, positions, values, total }) {
  const series = positions && values.map((ofAxis, axis) => ({
    name: `Axis ${axis + 1}`,
    points: positions.map((position, column) => [position, ofAxis[column]]),
  }));
  const x = { title: `Column, from ${columns[0]} to ${columns.at(-1)}` };
  const draw = (width) =>
    series ? lineChart({ width, height: 280, x, y: { title: "Loading" }, series, of: "Axis" }) : heatMap(width, columns, values);
  const part = `${positions ? "Only" : "The strongest"} ${whole(columns.length)} of ${whole(total)} are drawn, and the result's JSON has all.`;
  return figure("Loadings", draw, {
    exportWidth: 560,
    caption: `A loading is a correlation: a column rises along the axis if it is positive, and falls if it is negative. ${columns.length < total ? part : ""}`,
  });
}

/** For a result that has shares, which have no sign, in place of loadings. */
function shareFigure({ columns }, index) {
  const bars = columns.slice(0, DRIVERS).map(({ name, share }) => ({ name, value: share, text: percent(share) }));
  return figure(`Axis ${index + 1}`, (width) => barChart(width, bars, ["column", "share"]), {
    name: `Columns of axis ${index + 1}`,
    caption: "Each column's share of the change along the axis.",
    exportWidth: 360,
  });
}

function courseFigure({ name, along }, axis) {
  const { at, value, low, high, levels, probabilities } = along[axis];
  const chart = levels
    ? {
      y: { title: "Probability", domain: [0, 1] },
      of: name,
      series: levels.map((level, index) => ({ name: level, points: at.map((place, step) => [place, probabilities[index][step]]) })),
    }
    : {
      y: { title: name },
      spread: low ? ["95% from", "95% to"] : [],
      series: [{ points: at.map((place, step) => [place, value[step], low?.[step], high?.[step]]) }],
    };
  const draw = (width) => lineChart({ width, height: 260, x: { title: `Axis ${axis + 1}` }, ...chart });
  const held = along.length > 1 ? ", with the other axes held at their medians" : "";
  return figure(`${name} along axis ${axis + 1}`, draw, {
    caption: `What the model expects of a row${held}.${low ? " The band should hold 95% of such rows." : ""}`,
  });
}

function courseExplorer({ embedding, offered_columns: offered }, source) {
  const names = offered.filter((column) => column.role === "feature").map(({ name }) => [name, name]);
  if (!names.length) return null;
  const [drawn, trouble] = [html("div"), html("div")];
  const ask = latestOnly(trouble);
  const columns = select({ onchange: () => follow(columns.value) }, names);
  const axes = select({ onchange: () => follow(columns.value) }, embedding.latent.map((_, axis) => [axis, `Axis ${axis + 1}`]));

  function follow(name) {
    ask(() => source.course(name), (column) => {
      chooseIn(columns, name, name);
      show(drawn, column.along ? courseFigure(column, Number(axes.value)) : note(`"${name}" is not a feature that the model learnt from.`));
    });
  }

  follow(columns.value);
  const controls = [field("Follow a column", columns), source.hasUnlisted && columnByName(follow), field("Along", axes)];
  return html("div", { class: "explorer" }, html("div", { class: "controls" }, controls), trouble, drawn);
}

export function axesSection(views, source) {
  const figures = views.loadings ? loadingsFigure(views.loadings) : views.result.axes.map(shareFigure);
  return section("What the axes mean", sideBySide(figures, courseExplorer(views, source)));
}
