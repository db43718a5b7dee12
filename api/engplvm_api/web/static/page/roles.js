// The roles and types that the user gives to columns, and the fields of a spec that say them.
//
// Choices are {roles, types}: [column name, choice] pairs, oldest first. They go by name, so they
// outlast another reading of the file.

const SINGLE_ROLES = { label: "label", id: "id_column", target: "target", time: "time", size_factor: "size_factor" };
const LISTED_ROLES = { feature: "include", ignored: "ignore", covariate: "covariates" };
const NO_COLUMN = ["auto", "none"]; // as a size factor

export const ROLES = ["feature", "ignored", "covariate", "label", "target", "id", "time", "size_factor"];
export const TYPES = ["continuous", "positive", "count", "binary", "ordinal", "categorical"];
export const TYPED_ROLES = ["feature", "covariate"];

/** The choices that a spec holds, and the rest of its fields. */
export function choicesIn({ column_types: types = {}, ...spec }) {
  const roles = Object.keys(types).map((column) => [column, "feature"]); // unless it has another, below
  for (const [role, name] of Object.entries({ ...LISTED_ROLES, ...SINGLE_ROLES })) {
    if (role === "size_factor" && NO_COLUMN.includes(spec[name])) continue;
    roles.push(...[spec[name] ?? []].flat().map((column) => [column, role]));
    delete spec[name];
  }
  return [{ roles: [...new Map(roles)], types: Object.entries(types) }, spec];
}

/** Each column's role, by name. Of those that claim a role that only one can have, the latest gets it. */
export function rolesOf(columns, choices) {
  const suggested = new Map(columns.map(({ name, role }) => [name, role]));
  const roles = new Map(suggested);
  for (const [name, role] of choices.roles.filter(([column]) => suggested.has(column))) {
    const holder = role in SINGLE_ROLES && [...roles.keys()].find((other) => roles.get(other) === role);
    if (holder) roles.set(holder, suggested.get(holder) in SINGLE_ROLES ? "ignored" : suggested.get(holder));
    roles.set(name, role);
  }
  return roles;
}

/**
 * Arrow keys pass through every role in a menu. So a column that loses its role keeps its claim, and
 * gets the role back, until the user turns to another column.
 */
export function withRole(columns, choices, name, role) {
  const roles = rolesOf(columns, choices);
  const settled = choices.roles.at(-1)?.[0] !== name;
  const kept = choices.roles.filter(([other, claim]) => other !== name && !(settled && (roles.get(other) ?? claim) !== claim));
  return { ...choices, roles: [...kept, [name, role]] };
}

/** An empty type is worked out by the service, and a list gives an ordinal column's levels in order. */
export function withType(choices, name, type) {
  return { ...choices, types: [...choices.types.filter(([other]) => other !== name), ...(type ? [[name, type]] : [])] };
}

export function roleFields(columns, choices) {
  const roles = rolesOf(columns, choices);
  // With its id taken away, the service would look for another among the columns left out.
  const lostId = columns.some((column) => column.role === "id") && ![...roles.values()].includes("id");
  const types = choices.types.filter(([name]) => TYPED_ROLES.includes(roles.get(name)));
  const fields = types.length ? { column_types: Object.fromEntries(types) } : {};
  for (const { name, role: suggested } of columns) {
    const role = roles.get(name);
    if (role in SINGLE_ROLES) fields[SINGLE_ROLES[role]] = name;
    else if (role !== suggested || (lostId && role === "ignored")) (fields[LISTED_ROLES[role]] ??= []).push(name);
  }
  return fields;
}
