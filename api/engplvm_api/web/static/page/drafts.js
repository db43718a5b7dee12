// What the user has chosen on a screen. It lasts as long as the tab, through reloads and Back.

const PREFIX = "engplvm-draft ";

export function draftOf(address) {
  return JSON.parse(sessionStorage.getItem(PREFIX + address));
}

export function keepDraft(address, draft) {
  sessionStorage.setItem(PREFIX + address, JSON.stringify(draft));
}

/** A form's fields as typed: [name, value] pairs, with only the ticked boxes. */
export function typedIn(form) {
  const given = [...form.elements].filter(({ name, type, checked }) => name && (checked || !["checkbox", "radio"].includes(type)));
  return given.filter(({ value }) => value !== "").map(({ name, value }) => [name, value]);
}

export function fillIn(form, pairs) {
  for (const control of [...form.elements].filter(({ name }) => name)) {
    const values = pairs.filter(([name]) => name === control.name).map(([, value]) => value);
    if (["checkbox", "radio"].includes(control.type)) control.checked = values.includes(control.value);
    else control.value = values[0] ?? "";
  }
}
