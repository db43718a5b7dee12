// The service's messages name the fields of its API. On the page, they name its controls instead.

export const CONTROL_NAMES = {
  separator: "Separator",
  decimal: "Decimal mark",
  header_row: "Header row",
  first_row: "First row",
  last_row: "Last row",
  sheet: "Sheet",
  layer: "Layer",
  encoding: "Encoding",
  missing: "Missing values",
  keep_empty_rows: "Keep empty rows",
  transpose: "Swap rows and columns",
  name: "Name",
  dims: "Dims",
  kernels: "Kernels",
  starts: "Starts",
  repeats: "Repeats",
  iterations: "Iterations",
  missing_codes: "Codes such as -999",
  chains: "Chains",
  warmup: "Warm-up",
  draws: "Draws",
  time_limit: "Time limit",
  seed: "Seed",
  count: "How many",
  column_types: "Type",
  ensemble: "Dimension, embedding and classes",
  gp_mcmc: "Fully Bayesian GP classifier",
};

const ROLE_NAMES = {
  label: "label",
  id_column: "id",
  ignore: "ignored",
  include: "feature",
  target: "target",
  covariates: "covariate",
  time: "time",
  size_factor: "size factor",
};

const ROLE = `"(${Object.keys(ROLE_NAMES).join("|")})"`;
const PHRASES = [
  [`([Ll])ist (it|them|some|the column|the columns) under ${ROLE}`, (initial, what, role) => `${initial === "L" ? "G" : "g"}ive ${what} the role "${ROLE_NAMES[role]}"`],
  [`([Gg]ive \\w+) as ${ROLE}`, (start, role) => `${start} the role "${ROLE_NAMES[role]}"`],
  [`named in (${ROLE}|"column_types")`, () => "your choice"],
  [`set "missing_codes" to "none"`, () => `set "missing_codes" to "are values"`],
  [` See "fills"\\.`, () => ""],
].map(([pattern, replace]) => [new RegExp(pattern, "g"), (_, ...groups) => replace(...groups)]);

// A quoted word is the user's own where it follows one of these, alone or in a list.
const QUOTED = /\b(?:[Cc]olumns?|holds|named|has|among|are|mean|picks|sheet|labels|levels?|[Rr]ow|role|id:) (?:"[^"]*"(?:, | and | or )?)+|"(\w+)"/g;
// As in "starts.constrained-int: Input should be…", which comes once for each form that a field may take.
const REFUSED_FIELD = /(?<=^|\. )([a-z_]+)(?:\.[^ ]+)?: (.*?\.)(?= [a-z_]+(?:\.[^ ]+)?: |$)/g;

function refusals(message) {
  const causes = [...message.matchAll(REFUSED_FIELD)];
  if (causes[0]?.index !== 0) return null;
  const first = causes.filter(([, name], index) => causes.findIndex(([, other]) => other === name) === index);
  const control = (name) => (Object.hasOwn(CONTROL_NAMES, name) ? CONTROL_NAMES[name] : `More fields, "${name}"`);
  return first.map(([, name, cause]) => `${control(name)}: ${cause.replace("Extra inputs are not permitted", "This kind of job has no such field")}`).join(" ");
}

export function reworded(message) {
  if (!message) return message;
  const named = (all, word) => {
    const names = [CONTROL_NAMES, ROLE_NAMES].find((known) => Object.hasOwn(known, word ?? ""));
    return names ? `"${names[word]}"` : all;
  };
  return refusals(message) ?? PHRASES.reduce((text, phrase) => text.replace(...phrase), message).replace(QUOTED, named);
}
