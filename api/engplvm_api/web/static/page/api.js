// Calls to the service. The token lives as long as the tab, and travels only in a header.

import { save } from "../views/dom.js";

const TOKEN_KEY = "engplvm-token";

export class ApiError extends Error {
  /** The status is 0 when the service did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function token() {
  return sessionStorage.getItem(TOKEN_KEY);
}

export function keepToken(text) {
  sessionStorage.setItem(TOKEN_KEY, text.trim());
}

async function request(method, path, { query = {}, body, json, accept = "application/json", key } = {}) {
  const headers = { Authorization: `Bearer ${token()}`, Accept: accept };
  if (key) headers["Idempotency-Key"] = key;
  if (json || body) headers["Content-Type"] = json ? "application/json" : "application/octet-stream";
  // A header holds only Latin-1, and a token that does not fit is a wrong one.
  headers.Authorization = headers.Authorization.replace(/[^ -~]/g, "?");
  const url = `v1/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { method, headers, body: json ? JSON.stringify(json) : body }).catch(() => {
    const changed = body ? " If the file has changed since you chose it, choose it again." : "";
    throw new ApiError(`The service does not answer.${changed}`, 0);
  });
  if (response.ok) return response;
  if (response.status === 401) {
    sessionStorage.removeItem(TOKEN_KEY);
    dispatchEvent(new Event("tokenrefused"));
  }
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `The service answered ${response.status}.`, response.status);
}

export async function call(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

/**
 * A POST that is safe to repeat. Until the service has answered it, even across a reload, the same
 * request goes with the same key. `identity` stands for a body that is a file.
 */
export async function callOnce(path, options, identity) {
  const pending = `engplvm-pending ${JSON.stringify([path, options.query, options.json, identity])}`;
  const key = sessionStorage.getItem(pending) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(pending, key);
  const answer = await call("POST", path, { ...options, key });
  sessionStorage.removeItem(pending);
  return answer;
}

/** The value that each field of a kind's spec has when it is omitted. */
export async function specDefaults(kind) {
  const { components } = await (await fetch("openapi.json")).json();
  const { properties } = Object.values(components.schemas).find((schema) => schema.properties?.kind?.const === kind);
  return Object.fromEntries(Object.entries(properties).map(([name, property]) => [name, property.default ?? null]));
}

export async function download(filename, method, path, options) {
  save(await (await request(method, path, options)).blob(), filename);
}
