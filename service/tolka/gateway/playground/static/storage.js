// What the browser keeps. Until the tab closes: the key, the text and its corrections. For longer:
// the user's choices, the ids of the page's own jobs, and the corrections of their files.
//
// The page never lists the service's jobs. People who share a key, or a service that has none,
// would see each other's files.

const KEY_ITEM = "tolka-key";
const UNFINISHED_LIFETIME = 30 * 24 * 3600 * 1000; // milliseconds

/** JSON values under one prefix, which ends in a version. Each is an item, as tabs write at once. */
export class Items {
  #area;
  #prefix;
  #refused = new Map(); // what the browser would not store lasts as long as the page

  /** `area` is "localStorage" or "sessionStorage". */
  constructor(area, prefix) {
    this.#area = ifAllowed(() => window[area]);
    this.#prefix = `${prefix}:`;
  }

  get hasRefused() {
    return this.#refused.size > 0;
  }

  get names() {
    const own = Object.keys(this.#area ?? {}).filter((name) => name.startsWith(this.#prefix));
    return [...own.map((name) => name.slice(this.#prefix.length)), ...this.#refused.keys()];
  }

  get values() {
    return this.names.map((name) => this.get(name));
  }

  get(name) {
    const stored = () => JSON.parse(this.#area.getItem(this.#prefix + name));
    return this.#refused.get(name) ?? ifAllowed(stored);
  }

  set(name, value) {
    this.delete(name);
    try {
      this.#area.setItem(this.#prefix + name, JSON.stringify(value));
    } catch {
      this.#refused.set(name, value);
    }
  }

  delete(name) {
    this.#refused.delete(name);
    this.#area?.removeItem(this.#prefix + name);
  }

  clear() {
    for (const name of this.names) this.delete(name);
  }

  /** For values that have the time `until`. */
  deleteExpired() {
    for (const name of this.names) if (this.get(name)?.until < Date.now()) this.delete(name);
  }
}

export const choices = new Items("localStorage", "tolka-choice-1");
export const drafts = new Items("sessionStorage", "tolka-draft-1");
const jobs = new Items("localStorage", "tolka-job-1");

export const rememberedKey = () => ifAllowed(() => sessionStorage.getItem(KEY_ITEM)) ?? "";

export const rememberKey = (key) => ifAllowed(() => sessionStorage.setItem(KEY_ITEM, key));

export function rememberJob({ job_id, created, expires }) {
  const until = expires ? Date.parse(expires) : Date.now() + UNFINISHED_LIFETIME;
  jobs.set(job_id, { id: job_id, created: Date.parse(created), until });
}

export const forgetJob = (id) => jobs.delete(id);

/** Their ids, oldest first. */
export function rememberedJobs() {
  jobs.deleteExpired();
  return jobs.values.sort((a, b) => a.created - b.created).map(({ id }) => id);
}

/** A browser may be set to store nothing. */
function ifAllowed(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
