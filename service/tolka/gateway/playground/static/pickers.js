// The two language pickers. The second offers only what the first can be translated into.

import { byId } from "./dom.js";

const DETECT = "Detect language";
const NAMES = new Intl.DisplayNames("en", { type: "language" });

export const languageName = (code) => NAMES.of(code);

export class Pickers {
  #source = byId("source-lang");
  #target = byId("target-lang");
  #languages;
  #detected = null;

  constructor(languages, firstTarget, onChange) {
    const listed = languages.filter((language) => !language.alias_of);
    listed.sort((a, b) => a.name.localeCompare(b.name));
    this.#languages = new Map(listed.map((language) => [language.code, language]));
    const sources = listed.filter((language) => language.targets.length);
    this.#source.replaceChildren(new Option(DETECT, "auto"), ...sources.map(option));
    this.#offerTargets(firstTarget);
    for (const picker of [this.#source, this.#target]) {
      picker.addEventListener("change", () => {
        this.#offerTargets(this.#target.value);
        onChange();
      });
    }
  }

  get fields() {
    const source = this.#source.value;
    return { ...(source !== "auto" && { source_lang: source }), target_lang: this.#target.value };
  }

  serves(code) {
    return Boolean(this.#languages.get(code)?.targets.length);
  }

  /** Takes what `fields` once gave, as far as it is still served. */
  restore({ source_lang, target_lang }) {
    if (this.serves(source_lang)) this.#source.value = source_lang;
    const fallback = this.#target.value;
    this.#offerTargets(target_lang);
    if (this.#target.value !== target_lang) this.#offerTargets(fallback);
  }

  sourcesOf(target) {
    const all = [...this.#languages.values()];
    return all.filter(({ targets }) => targets.includes(target)).map(({ code }) => code);
  }

  /** The text is now in this language. */
  expect(code) {
    if (this.#source.value !== "auto") this.#source.value = code;
    this.#offerTargets(this.#target.value);
  }

  showDetected(code) {
    this.#detected = this.#source.value === "auto" ? code : null;
    this.#source.options[0].text = this.#detected ? `${languageName(code)} (auto)` : DETECT;
    this.#offerSwap();
  }

  swap() {
    const source = this.actualSource;
    this.#source.value = this.#target.value;
    this.#offerTargets(source);
  }

  get actualSource() {
    return this.#source.value === "auto" ? this.#detected : this.#source.value;
  }

  #offerTargets(wanted) {
    const all = [...this.#languages.values()];
    const source = this.#languages.get(this.#source.value);
    const codes = new Set((source ? [source] : all).flatMap((language) => language.targets));
    this.#target.replaceChildren(...all.filter(({ code }) => codes.has(code)).map(option));
    if (codes.has(wanted)) this.#target.value = wanted;
    this.#offerSwap();
  }

  #offerSwap() {
    const { targets } = this.#languages.get(this.#target.value);
    byId("swap").disabled = !targets.includes(this.actualSource);
  }
}

const option = ({ name, code }) => new Option(name, code);
