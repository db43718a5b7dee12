// The entry point of report.html.

import { html, section } from "./dom.js";
import { resultSections } from "./results.js";
import { predictionsTable } from "./rows.js";

const embedded = JSON.parse(document.getElementById("data").textContent);
document.querySelector("main").append(
  html("div", {},
    resultSections(embedded.views),
    embedded.predictions && section("Predictions", predictionsTable(embedded.predictions))));
