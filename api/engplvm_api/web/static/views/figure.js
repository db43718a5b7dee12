// A chart that follows its width on screen, and is drawn again at a fixed width for export.

import { button, html, save, show, svg } from "./dom.js";
import { slug } from "./format.js";
import { sheet } from "./plot.js";
import { csvButton } from "./table.js";
import { label, LINE_HEIGHT, printable, wrapped } from "./text.js";

/** A file has no page around it, so it gets its title and caption. */
function titled(chart, title, caption) {
  const [width, height] = ["width", "height"].map((side) => Number(chart.getAttribute(side)));
  const lines = wrapped(title, 0.9 * width);
  const top = 8 + LINE_HEIGHT * lines.length;
  return sheet(width, top + height,
    svg("title", {}, printable(title)),
    caption && svg("desc", {}, printable(caption)),
    label(0, LINE_HEIGHT, lines, { "font-weight": "bold" }),
    svg("g", { transform: `translate(0 ${top})` }, chart));
}

/** The result has `redraw()`. `draw(width)` gives a chart, from which both exports are made. */
export function figure(title, draw, { caption, exportWidth = 480, name = title } = {}) {
  const canvas = html("div", { class: "canvas" });
  let width = 0;
  const redraw = () => {
    if (!width) return;
    const chart = draw(width);
    chart.setAttribute("role", "img");
    chart.setAttribute("aria-label", `${name}. ${chart.getAttribute("aria-label") ?? ""}`);
    show(canvas, chart);
  };
  new ResizeObserver(([{ contentRect }]) => {
    if (Math.floor(contentRect.width) === width) return;
    width = Math.floor(contentRect.width);
    requestAnimationFrame(redraw);
  }).observe(canvas);
  const download = () => {
    const text = new XMLSerializer().serializeToString(titled(draw(exportWidth), name, caption));
    save(new Blob([text], { type: "image/svg+xml" }), `${slug(name)}.svg`);
  };
  const element = html("figure", {},
    html("div", { class: "figure-head" },
      html("h3", {}, title),
      csvButton(name, () => draw(exportWidth).lines()),
      button("SVG", download, { class: "small", "aria-label": `${name} as SVG` })),
    canvas,
    caption && html("figcaption", {}, caption));
  return Object.assign(element, { redraw });
}

export function sideBySide(...figures) {
  return html("div", { class: "side-by-side" }, figures);
}
