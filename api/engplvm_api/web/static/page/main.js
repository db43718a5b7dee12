// The entry point: the token, and the screen that the address names.

import { field, html, note, section, show } from "../views/dom.js";
import { failure, waiting } from "./actions.js";
import { call, keepToken, token } from "./api.js";
import { compareScreen } from "./compare.js";
import { jobScreen } from "./job.js";
import { listsScreen } from "./lists.js";
import { newJobScreen, similarJobScreen } from "./new-job.js";

const SCREENS = [
  [/^#\/jobs\/(\w+)$/, jobScreen],
  [/^#\/jobs\/(\w+)\/similar$/, similarJobScreen],
  [/^#\/compare\/(\w+)\/(\w+)$/, compareScreen],
  [/^#\/jobs$/, listsScreen],
  [/^#\/tables\/(\w+)$/, newJobScreen],
  [/^/, newJobScreen],
];

const main = document.querySelector("main");
let visits = 0;

function tokenScreen(refused) {
  const input = html("input", { type: "password", required: true, autocomplete: "current-password", size: 36 });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value);
    route();
  };
  return [
    html("h1", {}, "Sign in"),
    section("The service's token",
      note("Open the link that ", html("code", {}, "engplvm serve"), " printed, or paste the token: ", html("code", {}, "ENGPLVM_TOKEN"),
        " if that was set, or else the file ", html("code", {}, "token"), " in the data folder."),
      html("form", { class: "controls", onsubmit }, field("Token", input), html("button", { class: "primary" }, "Sign in")),
      refused && failure("The service refused that token.")),
  ];
}

async function addressedScreen() {
  const [pattern, screen] = SCREENS.find(([candidate]) => candidate.test(location.hash));
  const [, ...ids] = location.hash.match(pattern);
  await call("GET", "jobs", { query: { limit: 1 } }); // a wrong token shows now, not after an upload
  return screen(...ids);
}

async function route({ type } = {}) {
  const visit = ++visits;
  const linked = location.hash.match(/^#token=(.+)/);
  if (linked) {
    keepToken(decodeURIComponent(linked[1]));
    history.replaceState(null, "", "#/"); // keeps it out of bookmarks and copied links
  }
  show(main, waiting("Loading…"));
  const content = token()
    ? await addressedScreen().catch((error) => [html("h1", {}, "That did not work"), failure(error.message)])
    : tokenScreen(type === "tokenrefused");
  if (visit !== visits) return;
  show(main, content);
  document.title = `${main.querySelector("h1").textContent} · engplvm`;
  (main.querySelector("input[type=password]") ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", route);
addEventListener("tokenrefused", route);
route();
