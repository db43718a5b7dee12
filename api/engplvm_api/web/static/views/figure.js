// A chart that follows its width on screen, and is drawn again at a fixed width for export.

import { button, html, save, show } from "./dom.js";
import { slug } from "./format.js";
import { csvButton } from "./table.js";

/** The result has `redraw()`. `draw(width)` gives an SVG, and `lines()` its numbers as CSV. */
export function figure(title, draw, { caption, lines, exportWidth = 480, name = title } = {}) {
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
    const text = new XMLSerializer().serializeToString(draw(exportWidth));
    save(new Blob([text], { type: "image/svg+xml" }), `${slug(name)}.svg`);
  };
  const element = html("figure", {},
    html("div", { class: "figure-head" },
      html("h3", {}, title),
      lines && csvButton(name, lines),
      button("SVG", download, { class: "small", "aria-label": `${name} as SVG` })),
    canvas,
    caption && html("figcaption", {}, caption));
  return Object.assign(element, { redraw });
}

export function sideBySide(...figures) {
  return html("div", { class: "side-by-side" }, figures);
}
