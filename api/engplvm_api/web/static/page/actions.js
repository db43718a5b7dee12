// Work that the user waits for, and that may fail.

import { html, show } from "../views/dom.js";
import { callOnce } from "./api.js";
import { reworded } from "./wording.js";

export function failure(message) {
  return html("p", { class: "error", role: "alert" }, reworded(message));
}

export function waiting(text) {
  return html("p", { class: "waiting" }, text);
}

/** A live region whose `run(text, work)` shows the wait, then any error. It runs one work at a time. */
export function activity() {
  const element = html("div", { role: "status" });
  let last = Promise.resolve();
  const attempt = async (text, work) => {
    show(element, waiting(text));
    try {
      await work();
      show(element);
    } catch (error) {
      show(element, failure(error.message)).scrollIntoView({ block: "nearest" });
    }
  };
  return Object.assign(element, { run: (text, work) => (last = last.then(() => attempt(text, work))) });
}

/** Gives `start(spec)`, which submits what the function `spec` gives and opens that job. */
export function jobStarter(status) {
  let started = false;
  return (spec) =>
    status.run("Checking the job…", async () => {
      if (started) return; // by a double click
      const job = await callOnce("jobs", { json: spec() });
      started = true;
      location.hash = `#/jobs/${job.id}`;
    });
}

/** Call `step` again every so often, while it returns true and `element` is on the page. */
export async function keepUpdated(element, step, trouble) {
  for (let pause = 250; ; pause = Math.min(2000, 1.2 * pause)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!element.isConnected) return;
    try {
      const more = await step();
      show(trouble);
      if (!more) return;
    } catch (error) {
      // Jobs outlive a restart of the service, so the page waits for it.
      const passing = error.status === 0 || error.status >= 500;
      show(trouble, failure(`${error.message}${passing ? " Trying again…" : ""}`));
      if (!passing) return;
    }
  }
}
