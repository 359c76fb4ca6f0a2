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

  /** By name, so that a later version of the file has them too. */
  static ofFile(filename, targetLang) {
    return new Corrections(ofFiles, [filename, targetLang]);
  }

  constructor(items, scope) {
    this.#items = items;
    this.#scope = JSON.stringify(scope);
  }

  get areStored() {
    return !this.#items.hasRefused;
  }

  get(source, occurrence) {
    return this.#items.get(this.#name(source, occurrence))?.text ?? null;
  }

  /** A `text` of null removes the correction. */
  set(source, occurrence, text) {
    const name = this.#name(source, occurrence);
    if (text === null) this.#items.delete(name);
    else this.#items.set(name, { text, until: Date.now() + LIFETIME });
  }

  clear() {
    for (const name of this.#items.names)
      if (name.startsWith(this.#scope)) this.#items.delete(name);
  }

  #name(source, occurrence) {
    return this.#scope + JSON.stringify([source, occurrence]);
  }
}
