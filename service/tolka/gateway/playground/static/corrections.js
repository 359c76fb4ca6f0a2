// The user's corrections, by source sentence, so that they outlast any change around that sentence.

import { guardLeaving } from "./dom.js";
import { Items } from "./storage.js";

const LIFETIME = 30 * 24 * 3600 * 1000; // milliseconds

const ofText = new Items("sessionStorage", "tolka-correction-1");
const ofFiles = new Items("localStorage", "tolka-correction-1");
ofFiles.deleteExpired();
guardLeaving(() => ofText.hasRefused || ofFiles.hasRefused);

export const countCorrections = () => ofText.names.length + ofFiles.names.length;

export function forgetCorrections() {
  ofText.clear();
  ofFiles.clear();
}

/** `occurrence`, from 1, picks one of several equal sentences. With null, it is for all of them. */
export class Corrections {
  #items;
  #scope;

  static ofText(sourceLang, targetLang) {
    return new Corrections(ofText, [sourceLang, targetLang]);
  }

  /** `id` tells files of one name apart. */
  static ofFile(filename, targetLang, id) {
    return new Corrections(ofFiles, [filename, targetLang, id]);
  }

  constructor(items, scope) {
    this.#items = items;
    this.#scope = scope;
  }

  get areStored() {
    return !this.#items.hasRefused;
  }

  /** Each is {source, occurrence, text, around}. */
  get all() {
    return this.#entries(this.#within(this.#scope));
  }

  /** Those of the other files with this name and language. */
  get ofNamesakes() {
    const own = new Set(this.#within(this.#scope));
    return this.#entries(this.#within(this.#scope.slice(0, -1)).filter((name) => !own.has(name)));
  }

  get(source, occurrence) {
    return this.#items.get(this.#name(source, occurrence))?.text ?? null;
  }

  /** A `text` of null removes the correction. `around` is the sources before and after it. */
  set({ source, occurrence, text, around }) {
    const name = this.#name(source, occurrence);
    if (text === null) this.#items.delete(name);
    else this.#items.set(name, { text, around, until: Date.now() + LIFETIME });
  }

  clear() {
    for (const name of this.#within(this.#scope)) this.#items.delete(name);
  }

  /** Oldest first. */
  #entries(names) {
    const entry = (name) => {
      const [source, occurrence] = JSON.parse(name).slice(-2);
      return { source, occurrence, ...this.#items.get(name) };
    };
    return names.map(entry).sort((a, b) => a.until - b.until);
  }

  #within(scope) {
    const start = `${JSON.stringify(scope).slice(0, -1)},`;
    return this.#items.names.filter((name) => name.startsWith(start));
  }

  #name(source, occurrence) {
    return JSON.stringify([...this.#scope, source, occurrence]);
  }
}
