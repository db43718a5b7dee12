// Elements are built from text nodes and attributes, never parsed, so users' text stays text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, children);
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(text, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, text);
}

/** `options` are [value, text] pairs. */
export function select(attributes, options, chosen) {
  const option = ([value, text]) => html("option", { value, selected: value === chosen }, text);
  return html("select", attributes, options.map(option));
}

export function field(label, control, hint) {
  return html("label", { class: "field" }, html("span", {}, label), control, hint && html("small", {}, hint));
}

export function checkbox(label, attributes) {
  return html("label", { class: "check" }, html("input", { type: "checkbox", ...attributes }), label);
}

export function section(title, ...children) {
  return html("section", { class: "card", "aria-label": title }, html("h2", {}, title), children);
}

export function folded(title, ...children) {
  return html("details", {}, html("summary", {}, title), children);
}

export function note(...children) {
  return html("p", { class: "note" }, children);
}

export function notices(label, messages) {
  const items = messages.map((message) => html("li", {}, message));
  return items.length > 0 && html("ul", { class: "notices", "aria-label": label }, items);
}

export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
