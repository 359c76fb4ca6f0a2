// The service's API. Paths are relative, so that the page also works behind a path prefix.

import { rememberKey, rememberedKey } from "./storage.js";

const UNREACHABLE = { error: "The service cannot be reached.", code: "unreachable" };
const TEMPORARY_CODES = ["unreachable", "overloaded", "not_ready", "chat_unavailable"];
const LASTING_CODES = ["model_unavailable", "quota_exceeded"]; // though their statuses say "later"

export class ApiError extends Error {
  /** An error in a stream has no `response`, and one from a proxy has no `code`. */
  constructor({ error, code }, response) {
    super(error);
    const status = (this.status = response?.status);
    this.code = code;
    this.needsKey = code === "missing_key" || code === "invalid_key";
    this.retryAfter = Number(response?.headers.get("Retry-After"));
    this.isTemporary =
      TEMPORARY_CODES.includes(code) ||
      ([429, 503].includes(status) && !LASTING_CODES.includes(code)) ||
      (!code && status >= 500);
  }
}

export class Api {
  #key = rememberedKey();
  keyRequired = false;

  get hasKey() {
    return Boolean(this.#key);
  }

  useKey(key) {
    this.#key = key;
    rememberKey(key);
  }

  async get(path, signal) {
    return (await this.#fetch(path, { signal })).json().catch(unreachable);
  }

  /** `body` is an object or a form. */
  async post(path, body, { headers, signal } = {}) {
    return (await this.#fetch(path, { ...posting(body, headers), signal }))
      .json()
      .catch(unreachable);
  }

  async download(path, signal) {
    return (await this.#fetch(path, { signal })).blob().catch(unreachable);
  }

  async delete(path, signal) {
    await this.#fetch(path, { method: "DELETE", signal });
  }

  /** Posts an object or a form, passes on each event's data, and returns the `result` event's. */
  async stream(path, body, onEvent, signal) {
    const response = await this.#fetch(path, { ...posting(body), signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unread = "";
    for (let chunk; !(chunk = await reader.read().catch(unreachable)).done;) {
      const events = (unread + chunk.value).split("\n\n");
      unread = events.pop();
      for (const event of events) {
        const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
        if (name === "result") return JSON.parse(data);
        if (name === "error") throw new ApiError(JSON.parse(data));
        if (name) onEvent(JSON.parse(data));
      }
    }
    unreachable(); // the connection ended before the translation did
  }

  /** The shell command that sends the same. It names the key, and never shows it. */
  curl(path, body) {
    const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
    const lines = [`curl ${new URL(path, document.baseURI)}`];
    if (this.keyRequired) lines.push('-H "Authorization: Bearer $TOLKA_API_KEY"');
    if (body.file) {
      const name = body.file.name.replace(/["\\]/g, "\\$&");
      for (const [field, value] of Object.entries(body)) {
        const flag = field === "context" ? "--form-string" : "-F"; // -F reads a file after @ or <
        lines.push(`${flag} ${quote(field === "file" ? `file=@"${name}"` : `${field}=${value}`)}`);
      }
    } else {
      lines.push("-H 'Content-Type: application/json'");
      lines.push(`-d ${quote(JSON.stringify(body, null, 2).replaceAll("\n", "\n  "))}`);
    }
    return lines.join(" \\\n  ");
  }

  async #fetch(path, init = {}) {
    // A header is a string of bytes, and the service reads the key's as UTF-8.
    const key = String.fromCharCode(...new TextEncoder().encode(this.#key));
    const headers = { ...init.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(path, { ...init, headers }).catch(unreachable);
    if (response.ok) return response;
    const fields = await response.json().catch(() => ({}));
    const error = fields.message ?? `The service answered ${response.status}.`; // DeepL's routes
    throw new ApiError({ error, ...fields }, response);
  }
}

export function formOf(fields) {
  const form = new FormData();
  for (const entry of Object.entries(fields)) form.set(...entry);
  return form;
}

function posting(body, headers) {
  if (body instanceof FormData) return { method: "POST", headers, body };
  const type = { "Content-Type": "application/json" };
  return { method: "POST", headers: { ...headers, ...type }, body: JSON.stringify(body) };
}

function unreachable() {
  throw new ApiError(UNREACHABLE);
}
