// From a file, or a table uploaded before, to a submitted job.

import { html, note, section, show } from "../views/dom.js";
import { activity } from "./actions.js";
import { call } from "./api.js";
import { filePicker } from "./file-picker.js";
import { roleEditor } from "./roles.js";
import { specForm } from "./spec-form.js";

export async function newJobScreen(datasetId) {
  const [reading, submitting, columns] = [activity(), activity(), html("div")];
  const jobStep = section("Choose the job", specForm(submit), submitting);
  let dataset, roles;
  let submitted = false;

  function use(described) {
    dataset = described;
    roles = dataset && roleEditor(dataset);
    show(columns, roles?.element);
    jobStep.hidden = !dataset;
  }

  async function upload(file, options) {
    const earlier = dataset;
    use(null);
    // The same file read another way replaces this screen's first attempt, which no job uses.
    if (earlier?.name === file.name && earlier.id !== datasetId) await call("DELETE", `datasets/${earlier.id}`).catch(() => {});
    use(await call("POST", "datasets", { query: { ...options, name: file.name }, body: file }));
  }

  function submit(spec) {
    submitting.run("Checking the job…", async () => {
      if (submitted) return; // by a double click
      const job = await call("POST", "jobs", { json: { dataset_id: dataset.id, ...roles.fields(), ...spec() } });
      submitted = true;
      location.hash = `#/jobs/${job.id}`;
    });
  }

  use(datasetId && (await call("GET", `datasets/${datasetId}`)));
  return [
    html("h1", {}, dataset ? `New job on ${dataset.name ?? dataset.id}` : "New job"),
    note("Find how many dimensions a table has, embed its rows, and classify new ones."),
    !dataset && section("Upload a table", filePicker("Choose a table", reading, upload), reading),
    columns,
    jobStep,
  ];
}
