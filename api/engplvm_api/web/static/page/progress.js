// A job while it waits or runs.

import { button, html, note, section, show } from "../views/dom.js";
import { smallEmbedding } from "../views/embedding.js";
import { sideBySide } from "../views/figure.js";
import { whole } from "../views/format.js";
import { posteriorFigures } from "../views/posterior.js";

/** Nothing is said until the service has an estimate, or once the job has outlasted it. */
function timeLeft(seconds) {
  if (!seconds) return "";
  return seconds < 90 ? ` About ${Math.ceil(seconds / 5) * 5} s left.` : ` About ${whole(seconds / 60)} min left.`;
}

/** Its `latent` is given row by row. */
function provisionalEmbedding({ rows, latent }) {
  const view = { rows, latent: latent[0].map((_, axis) => latent.map((point) => point[axis])) };
  return smallEmbedding("Provisional embedding", view, [], { caption: `${whole(rows.length)} rows, from the best fit so far.` });
}

function provisionalFigures(provisional) {
  return [
    note(provisional.best && `So far the best dim is ${provisional.best.dim}. `, "All this is provisional, and may still change."),
    sideBySide(posteriorFigures(provisional), provisional.embedding && provisionalEmbedding(provisional.embedding)),
  ];
}

/** The section has `update(job)`, which leaves the Cancel button and its focus alone. */
export function progressSection(cancel) {
  const [bar, words, figures] = [html("progress", { "aria-label": "Tasks done" }), note(), html("div")];
  let drawn = "null";
  const update = ({ state, progress: { done, total }, seconds_left, provisional }) => {
    if (total) Object.assign(bar, { max: total, value: done });
    show(words, state === "queued" ? "Waiting for a worker." : `${whole(done)} of about ${whole(total)} tasks done.${timeLeft(seconds_left)}`);
    if (JSON.stringify(provisional) === drawn) return;
    drawn = JSON.stringify(provisional);
    show(figures, (provisional?.best || provisional?.embedding) && provisionalFigures(provisional));
  };
  return Object.assign(section("Progress", bar, words, button("Cancel the job", cancel), figures), { update });
}
