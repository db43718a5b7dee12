// Pointing at a scatter chart: the nearest row is named, and a dragged box zooms.

import { show, svg } from "./dom.js";

const REACH = 14;

/** `describe` gets one of the chart's points, and `zoom` the box's domains. */
export function followPointer(chart, { tooltip, describe, zoom }) {
  const { x: toX, y: toY } = chart.scales;
  const box = svg("rect", { class: "zoom-box" });
  let start = null;
  const place = (event) => {
    const { left, top } = chart.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const point = (event) => {
    const [atX, atY] = place(event);
    const distance = (row) => (row ? Math.hypot(toX(row.x) - atX, toY(row.y) - atY) : Infinity);
    const nearest = chart.points.reduce((best, row) => (distance(row) < distance(best) ? row : best), null);
    tooltip.hidden = !(distance(nearest) <= REACH);
    if (tooltip.hidden) return;
    show(tooltip, describe(nearest));
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
    tooltip.style.top = `${event.clientY + 14}px`;
  };
  const spans = (event) => place(event).map((end, axis) => [Math.min(start[axis], end), Math.max(start[axis], end)]);
  chart.addEventListener("pointerdown", (event) => {
    // A finger scrolls the page, so it only points.
    if (event.pointerType === "touch" || event.button) return point(event);
    start = place(event);
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    if (!start) return point(event);
    const [[left, right], [top, bottom]] = spans(event);
    const sides = { x: left, y: top, width: right - left, height: bottom - top };
    for (const [name, value] of Object.entries(sides)) box.setAttribute(name, value);
    chart.append(box);
    tooltip.hidden = true;
  });
  chart.addEventListener("pointerup", (event) => {
    if (!start) return;
    const [[left, right], [top, bottom]] = spans(event);
    start = null;
    box.remove();
    if (Math.min(right - left, bottom - top) > 8) zoom([left, right].map(toX.invert), [bottom, top].map(toY.invert));
  });
  chart.addEventListener("pointerleave", (event) => (tooltip.hidden ||= event.pointerType !== "touch"));
  chart.addEventListener("pointercancel", () => (tooltip.hidden = true));
  return chart;
}
