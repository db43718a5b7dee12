// From a file, a table uploaded before or an earlier job, to a submitted job.

import { html, note, section, show } from "../views/dom.js";
import { activity, jobStarter } from "./actions.js";
import { call, callOnce, specDefaults } from "./api.js";
import { columnEditor } from "./column-editor.js";
import { draftOf, keepDraft } from "./drafts.js";
import { fileIdentity, filePicker } from "./file-picker.js";
import { choicesIn, roleFields } from "./roles.js";
import { specForm, specOf, typedFor } from "./spec-form.js";
import { CONTROL_NAMES } from "./wording.js";

const BLANK_DRAFT = { choices: { roles: [], types: [] }, typed: [["kind", "ensemble"]], reading: undefined };
const uploadedFiles = new Map(); // by their table's id, for "Read again" after Back

function checkedSpec(spec) {
  const role = spec.kind === "gp_mcmc" && ["target", "covariates", "time", "size_factor"].find((name) => name in spec);
  if (role) throw new Error(`"${CONTROL_NAMES.gp_mcmc}" has no use for the role of the column "${[spec[role]].flat()[0]}". Give it another.`);
  return spec;
}

function setupScreen(dataset, fallback) {
  const [heading, reading, submitting, columns] = [html("h1"), activity(), activity(), html("div")];
  let address = location.hash;
  let draft = (dataset && draftOf(address)) ?? fallback;
  const start = jobStarter(submitting);
  const submit = (form) => start(() => checkedSpec({ dataset_id: dataset.id, ...roleFields(dataset.columns, draft.choices), ...specOf(form) }));
  const jobStep = section("Choose the job", specForm(draft.typed, (typed) => amend({ typed }), submit), submitting);

  function amend(changes) {
    draft = { ...draft, ...changes };
    keepDraft(address, draft);
  }

  function refresh() {
    show(heading, dataset ? `New job on ${dataset.name ?? dataset.id}` : "New job");
    show(columns, dataset && columnEditor(dataset, draft.choices, (choices) => amend({ choices })));
    jobStep.hidden = !dataset;
  }

  async function upload(file, options) {
    const [earlier, identity] = [dataset, fileIdentity(file)];
    const replaces = earlier && draft.reading?.identity === identity;
    jobStep.inert = true; // or a job could start on the table that is being replaced
    try {
      dataset = await callOnce("datasets", { query: { ...options, name: file.name }, body: file }, identity);
    } catch (error) {
      if (earlier) error.message += " The table below is the one from before.";
      throw error;
    } finally {
      jobStep.inert = false;
    }
    uploadedFiles.set(dataset.id, file);
    address = `#/tables/${dataset.id}`;
    amend({ reading: { name: file.name, identity, options } });
    if (!heading.isConnected) return;
    history.replaceState(null, "", address);
    refresh();
    // The same file read another way replaces its first reading. The service keeps one that a job uses.
    if (replaces) await call("DELETE", `datasets/${earlier.id}`).catch(() => {});
  }

  refresh();
  const picker = filePicker("Choose a table", reading, upload, { ...draft.reading, file: uploadedFiles.get(dataset?.id) });
  return [
    heading,
    note("Find how many dimensions a table has, embed its rows, and predict for new ones."),
    section("Upload a table", picker, reading),
    columns,
    jobStep,
  ];
}

export async function newJobScreen(datasetId) {
  return setupScreen(datasetId && (await call("GET", `datasets/${datasetId}`)), BLANK_DRAFT);
}

/** Starts from a job's roles and options. */
export async function similarJobScreen(jobId) {
  const job = await call("GET", `jobs/${jobId}`);
  const [dataset, defaults] = await Promise.all([call("GET", `datasets/${job.dataset_id}`), specDefaults(job.kind)]);
  const chosen = Object.entries(job.spec).filter(([name, value]) =>
    !["dataset_id", "extends"].includes(name) && JSON.stringify(value) !== JSON.stringify(defaults[name]));
  const [choices, options] = choicesIn({ ...Object.fromEntries(chosen), kind: job.kind });
  return setupScreen(dataset, { choices, typed: typedFor(options) });
}
