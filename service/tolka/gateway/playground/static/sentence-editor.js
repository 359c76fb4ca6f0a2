// The one editor of a sentence: type, pick an alternative, undo, or save it to the memory.
// Each keystroke is kept at once, so no way of closing it loses any.

import { byId, counted, element } from "./dom.js";
import { explain, fullReason } from "./messages.js";
import { Retry } from "./retry.js";
import { standing } from "./review-view.js";

const ALTERNATIVES = 3;
const DETECTION_SAMPLE = 2000; // characters
const LEAST_WIDTH = 460; // pixels, where the window has them
const NOT_STORED = "This browser stores nothing for the page, so a reload would lose corrections.";
const EMPTY = "A sentence cannot be empty, so it stays as it came.";

export class SentenceEditor {
  #api;
  #keyForm;
  #resources;
  #box = byId("correction");
  #field = byId("correction-text");
  #everywhere = byId("everywhere");
  #opening = new AbortController();
  #view;
  #sentence;
  #anchor;
  #sharedBefore; // the correction of its twins, when it was opened

  constructor(api, keyForm, resources) {
    this.#api = api;
    this.#keyForm = keyForm;
    this.#resources = resources;
    this.#field.addEventListener("input", () => this.#keep());
    this.#everywhere.addEventListener("change", () => this.#keep());
    this.#field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      if (event.ctrlKey || event.metaKey) this.#view.next();
      else this.close();
    });
    byId("done").addEventListener("click", () => this.close());
    byId("undo").addEventListener("click", () => this.#choose(this.#sentence.text));
    byId("onward").addEventListener("click", () => this.#view.next());
    byId("remember").addEventListener("click", () => this.#remember());
    byId("alternatives").addEventListener("keydown", stepThroughButtons);
    this.#box.addEventListener("beforetoggle", ({ newState }) => {
      if (newState !== "closed") return;
      this.#opening.abort();
      this.#anchor.ariaExpanded = "false";
    });
  }

  close() {
    this.#box.togglePopover(false);
  }

  open(view, sentence, anchor) {
    this.close();
    [this.#view, this.#sentence, this.#anchor] = [view, sentence, anchor];
    const { signal } = (this.#opening = new AbortController());
    const { review } = view;
    const { source, occurrence, twins } = sentence;
    review.reload(twins);
    this.#sharedBefore = review.corrections.get(source, null);
    this.#everywhere.checked =
      twins.length < 2 || review.corrections.get(source, occurrence) === null;
    this.#everywhere.parentElement.hidden = twins.length < 2;
    byId("twins").textContent = `Also in ${counted(twins.length - 1, "other place")}`;
    byId("correction-source").textContent = source;
    byId("memory-note").textContent = "";
    this.#field.value = sentence.current;
    this.#field.lang = byId("alternatives").lang = review.fields.target_lang;
    this.#describe();
    review.addEventListener("written", () => this.#describe(), { signal });
    for (const type of ["scroll", "resize"]) {
      addEventListener(type, () => this.#place(), { signal, capture: true });
    }
    anchor.focus(); // closing gives the focus back
    anchor.scrollIntoView({ block: "nearest" });
    anchor.ariaExpanded = "true";
    this.#place();
    this.#box.showPopover();
    this.#offerAlternatives(signal);
    // On a phone, the keyboard would cover the alternatives.
    const first = matchMedia("(pointer: coarse)").matches ? this.#box : this.#field;
    first.focus({ preventScroll: true });
    this.#box.scrollIntoView({ block: "nearest" });
  }

  #place() {
    const column = this.#anchor.parentElement.getBoundingClientRect();
    const { top, bottom } = this.#anchor.getBoundingClientRect();
    const room = document.documentElement.clientWidth - 20;
    const width = Math.min(Math.max(column.width - 20, LEAST_WIDTH), room);
    const left = Math.max(10, Math.min(column.right - 10, room + 10) - width);
    const isScrolledAway = bottom < column.top || top > column.bottom;
    Object.assign(this.#box.style, {
      top: `${(isScrolledAway ? column.bottom : Math.min(bottom, column.bottom)) + scrollY + 6}px`,
      left: `${left + scrollX}px`,
      width: `${width}px`,
    });
  }

  #keep() {
    const sentence = this.#sentence;
    const text = this.#field.value.replace(/[^\P{Cc}\t\n]/gu, " ").trim() || sentence.text;
    const correction = this.#everywhere.checked
      ? { shared: text === sentence.text ? null : text, own: null }
      : { shared: this.#sharedBefore, own: text };
    this.#view.review.correct(sentence, correction);
    byId("memory-note").textContent = "";
    this.#describe();
    this.#place();
  }

  #choose(text) {
    this.#field.value = text;
    this.#keep();
    this.close();
  }

  #describe() {
    const sentence = this.#sentence;
    const reasons = new Set(sentence.currentWarnings.map(fullReason));
    if (!this.#field.value.trim()) reasons.add(EMPTY);
    if (!this.#view.review.corrections.areStored) reasons.add(NOT_STORED);
    byId("reasons").replaceChildren(...[...reasons].map((text) => element("li", {}, text)));
    byId("correction-standing").textContent = standing(sentence);
    byId("undo").hidden = !sentence.isCorrected;
    byId("onward").hidden = !this.#view.following(sentence);
  }

  /** Only when it is opened, as the wider search would slow down every keystroke. */
  async #offerAlternatives(signal) {
    const [sentence, { review }] = [this.#sentence, this.#view];
    const note = (text) => signal.aborted || (byId("alternatives-note").textContent = text);
    this.#list();
    note("Looking for alternatives…");
    try {
      const find = (attempt) => this.#findAlternatives(review, sentence, attempt);
      sentence.alternatives ??= await this.#retry(note).run(find, signal);
      if (signal.aborted) return;
      this.#list();
      note(sentence.alternatives.length ? "" : "The model has no other translation.");
      this.#box.scrollIntoView({ block: "nearest" });
    } catch (error) {
      note(explain(error));
    }
  }

  async #findAlternatives(review, { source, text }, signal) {
    const { memory_id, format, ...fields } = review.fields;
    const body = {
      ...fields,
      text: source,
      source_lang: await this.#sourceLanguage(review, signal),
      format: /<\/\w+>/.test(source) ? "html" : "text", // a sentence's only tags are around code
      alternatives: ALTERNATIVES,
      stream: true,
    };
    const [found] = (await this.#api.stream("translate", body, () => {}, signal)).translations;
    return [found.text, ...found.alternatives].filter((each) => each !== text && each !== source);
  }

  /** A file's reply does not say which language was detected. */
  async #sourceLanguage({ fields, sentences }, signal) {
    const sample = () => sentences.map(({ source }) => source).join(" ");
    const text = () => sample().slice(0, DETECTION_SAMPLE).toWellFormed();
    const detect = async () => (await this.#api.post("detect", { text: text() }, { signal }))[0];
    return (fields.source_lang ??= (await detect()).language);
  }

  #list() {
    const { alternatives = [], near_match: near } = this.#sentence;
    const item = (text, ...more) => {
      const button = element("button", { dir: "auto", onclick: () => this.#choose(text) }, text);
      button.append(...more);
      return element("li", {}, button);
    };
    const items = alternatives.map((text) => item(text));
    if (near) {
      const label = `In the memory for “${near.source}”, ${near.score}% alike`;
      items.unshift(item(near.text, element("small", { lang: "en" }, label)));
    }
    byId("alternatives").replaceChildren(...items);
  }

  async #remember() {
    const [{ source, current }, { review }, button] = [
      this.#sentence,
      this.#view,
      byId("remember"),
    ];
    if (button.ariaBusy === "true") return;
    const { signal } = this.#opening;
    const note = (text) => signal.aborted || (byId("memory-note").textContent = text);
    const save = async (attempt) => {
      const pair = [await this.#sourceLanguage(review, attempt), review.fields.target_lang];
      return this.#resources.remember(pair, { source, target: current }, attempt);
    };
    button.ariaBusy = "true";
    note("Saving…");
    try {
      note(`Saved to the memory “${await this.#retry(note).run(save)}”.`);
    } catch (error) {
      const message = `“${current}” was not saved to the memory. ${explain(error)}`;
      if (signal.aborted) this.#resources.report(message);
      else note(message);
    }
    button.ariaBusy = "false";
  }

  #retry(note) {
    return new Retry(this.#keyForm, (message) => message && note(message));
  }
}

function stepThroughButtons(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const buttons = [...event.currentTarget.querySelectorAll("button")];
  buttons.at((buttons.indexOf(document.activeElement) + by) % buttons.length).focus();
}
