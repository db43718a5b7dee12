// What a view asks for only when it is wanted. A `source` has `column(name)`, `course(name)` and
// `rows(id)`, which the page answers from the service, and the report from what it carries.

import { field, html, show } from "./dom.js";

/** One object for each row of a view that is given field by field. */
export function rowsOf({ rows, ids, labels, latent, latent_sd, ...others }) {
  const answers = Object.entries(others).filter(([, values]) => Array.isArray(values));
  return rows.map((position, index) => ({
    position,
    id: ids?.[index] ?? position + 1,
    label: labels?.[index],
    latent: latent.map((values) => values[index]),
    sd: latent_sd?.map((values) => values[index]),
    ...Object.fromEntries(answers.map(([name, values]) => [name, values[index]])),
  }));
}

/** Gives `ask(lookup, use)`, which uses only the latest lookup's answer, and shows a failure in `status`. */
export function latestOnly(status) {
  let asked = 0;
  return async (lookup, use) => {
    const turn = ++asked;
    try {
      const answer = await lookup();
      if (turn !== asked) return;
      show(status);
      use(answer);
    } catch (error) {
      if (turn === asked) show(status, html("p", { class: "error", role: "alert" }, error.message));
    }
  };
}

/** For a table with more columns than a menu lists. `choose` gets the name, once it is entered. */
export function columnByName(choose) {
  const onchange = ({ target }) => target.value.trim() && choose(target.value.trim());
  return field("Or a column by name", html("input", { type: "search", size: 12, onchange }));
}

/** Show a column in a menu that may not list it. */
export function chooseIn(menu, value, text) {
  if (![...menu.options].some((option) => option.value === value)) menu.append(html("option", { value }, text));
  menu.value = value;
}
