// The chains of a GP classifier.

import { lineChart } from "./charts.js";
import { note, section } from "./dom.js";
import { figure, sideBySide } from "./figure.js";
import { fixed, whole } from "./format.js";
import { classScoreTable } from "./scores.js";
import { table } from "./table.js";

export function rHat(value) {
  return fixed(value, 3);
}

export function heldOutSection({ held_out: scores }) {
  return scores && section("Held-out scores",
    classScoreTable("Held-out scores", { gp_mcmc: scores, guessing: scores.guessing }));
}

export function parametersSection(parameters) {
  return section("Parameters",
    note("An R-hat near 1 means that the chains agree. ESS counts the independent draws that they are worth."),
    table("Parameters", [
      ["Parameter", ([name]) => name],
      ["Mean", ([, summary]) => summary.mean, fixed],
      ["SD", ([, summary]) => summary.sd, fixed],
      ["ESS", ([, summary]) => summary.ess, whole],
      ["R-hat", ([, summary]) => summary.r_hat, rHat],
    ], Object.entries(parameters)));
}

export function tracesSection({ traces, result }) {
  const panel = ({ parameter, chains }) => {
    const series = chains.map((draws, chain) => ({ name: String(chain + 1), points: draws.map((value, draw) => [draw + 1, value]) }));
    const x = { title: "Draw, thinned", integers: true };
    const draw = (width) => lineChart({ width, height: 170, x, y: { title: "Value" }, series, of: "Chain", thin: true });
    const { ess, r_hat } = result.parameters[parameter];
    return figure(parameter, draw, { name: `Trace of ${parameter}`, caption: `ESS ${whole(ess)}, R-hat ${rHat(r_hat)}` });
  };
  const total = Object.keys(result.parameters).length;
  return section("Traces",
    note("Each colour is a chain. They should overlap, with no drift.",
      traces.length < total && ` These are the ${traces.length} of ${whole(total)} parameters with the highest R-hat.`),
    sideBySide(traces.map(panel)));
}
