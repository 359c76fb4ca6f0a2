// The service's API. Paths are relative, so that the page also works behind a path prefix.

const KEY_ITEM = "tolka-key";

export class ApiError extends Error {
  constructor({ error, code }) {
    super(error);
    this.code = code;
  }
}

export class Api {
  #key = remembered((storage) => storage.getItem(KEY_ITEM)) ?? "";

  get hasKey() {
    return Boolean(this.#key);
  }

  useKey(key) {
    this.#key = key;
    remembered((storage) => storage.setItem(KEY_ITEM, key));
  }

  async get(path) {
    return (await this.#fetch(path)).json();
  }

  /** Posts an object or a form, passes on each event's data, and returns the `result` event's. */
  async stream(path, body, onEvent, signal) {
    const isForm = body instanceof FormData;
    const response = await this.#fetch(path, {
      method: "POST",
      headers: isForm ? {} : { "Content-Type": "application/json" },
      body: isForm ? body : JSON.stringify(body),
      signal,
    });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unread = "";
    for (let chunk; !(chunk = await reader.read()).done; ) {
      const events = (unread + chunk.value).split("\n\n");
      unread = events.pop();
      for (const event of events) {
        const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
        if (name === "result") return JSON.parse(data);
        if (name === "error") throw new ApiError(JSON.parse(data));
        if (name) onEvent(JSON.parse(data));
      }
    }
    throw new ApiError({ error: "The connection ended before the translation did." });
  }

  /** The shell command that sends the same. It names the key, and never shows it. */
  curl(path, body) {
    const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
    const lines = [`curl ${new URL(path, document.baseURI)}`];
    if (this.hasKey) lines.push('-H "Authorization: Bearer $TOLKA_API_KEY"');
    if (body.file) {
      const name = body.file.name.replace(/["\\]/g, "\\$&");
      for (const [field, value] of Object.entries(body)) {
        lines.push(`-F ${quote(field === "file" ? `file=@"${name}"` : `${field}=${value}`)}`);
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
    const response = await fetch(path, { ...init, headers });
    if (response.ok) return response;
    const fields = await response.json().catch(() => ({}));
    throw new ApiError({ error: `The service answered ${response.status}.`, ...fields });
  }
}

/** The key lasts as long as the tab, if the browser lets us store anything. */
function remembered(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
