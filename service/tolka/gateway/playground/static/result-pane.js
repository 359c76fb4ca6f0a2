// The translation of the typed text, and its review: in place for plain text, below for markup.

import { Attention } from "./attention.js";
import { Corrections } from "./corrections.js";
import { byId, copyOnClick, guardLeaving, warningItems } from "./dom.js";
import { InlineReview } from "./review-inline.js";
import { ReviewTable } from "./review-table.js";
import { Review } from "./review.js";

export const MOST_ALIGNED = 10_000; // characters
const TYPING_PAUSE = 600; // milliseconds
const NOTHING_YET = "Translate some text to see which words the decoder attends to.";
const NO_ATTENTION = "The model gave no attention for this text.";
const CORRECTED = "The model did not write a corrected sentence, so it has no attention.";
const NOT_ALIGNED = `Shown for plain text of up to ${MOST_ALIGNED.toLocaleString("en")} characters.`;

export class ResultPane {
  #target = byId("target");
  #attention = new Attention();
  #editor;
  #translate;
  #onError;
  #review = null;
  #isCopied = false;
  #writing = new AbortController();

  /** `translate(body, signal)` gives a translation, and `onError(error)` shows why there is none. */
  constructor(editor, translate, onError) {
    this.#editor = editor;
    this.#translate = translate;
    this.#onError = onError;
    copyOnClick(byId("copy-translation"), this.#target);
    for (const [node, type] of [
      [byId("copy-translation"), "click"],
      [this.#target, "copy"],
    ]) {
      node.addEventListener(type, () => (this.#isCopied = true));
    }
    byId("source-scroller").addEventListener("scroll", () => this.#followSource());
    guardLeaving(() => this.#review?.corrected.length && !this.#isCopied);
  }

  get isBusy() {
    return this.#target.ariaBusy === "true";
  }

  /** Empty unless it is finished. */
  get text() {
    return byId("copy-translation").disabled ? "" : this.#target.textContent;
  }

  /** What is shown is out of date, and `isAwaited` says whether something else will come. */
  suspend(isAwaited) {
    this.#editor.close();
    this.#attention.suspend();
    this.#outdate(isAwaited);
    byId("text-bar").inert = byId("markup-review").inert = true;
    for (const node of this.#target.querySelectorAll(".sentence")) node.inert = true;
  }

  append(text) {
    if (this.#target.classList.contains("stale")) this.#target.replaceChildren();
    this.#target.classList.remove("stale");
    this.#target.append(text);
  }

  clear() {
    this.#review = null;
    for (const id of ["target", "warnings", "text-bar", "markup-review"])
      byId(id).replaceChildren();
    this.#target.ariaBusy = "false";
    this.#attention.clear(NOTHING_YET);
  }

  show({ text, ...fields }, translation) {
    const { source_lang, target_lang } = translation;
    const corrections = Corrections.ofText(source_lang, target_lang);
    const review = new Review(translation, corrections, { ...fields, source_lang });
    this.clear();
    this.#review = review;
    review.addEventListener("change", () => (this.#isCopied = false));
    this.#target.lang = target_lang;
    byId("warnings").replaceChildren(warningItems(review.otherWarnings));
    byId("text-bar").inert = byId("markup-review").inert = false;
    if (fields.format) this.#showMarkup({ text, ...fields }, translation);
    else this.#showPlain(text, translation);
    this.#followSource();
  }

  /** Scrolls to about the same place, unless the user is moving through the translation. */
  #followSource() {
    if (this.#target.matches(":focus-within")) return;
    const range = ({ scrollHeight, clientHeight }) => scrollHeight - clientHeight;
    const source = byId("source-scroller");
    this.#target.scrollTop = (range(this.#target) * source.scrollTop) / (range(source) || 1);
  }

  #showPlain(source, translation) {
    const { alignment, models } = translation;
    const view = new InlineReview(this.#review, this.#editor, translation, (corrected) => {
      if (!alignment) this.#attention.clear(NOT_ALIGNED);
      else if (!alignment.length && models.length) this.#attention.clear(NO_ATTENTION);
      else if (alignment.length && !corrected.alignment.length) this.#attention.clear(CORRECTED);
      else this.#attention.show(source, corrected);
    });
    byId("text-bar").append(view.bar);
    this.#settle();
  }

  /** The service writes the markup, since only it knows where the tags go. */
  #showMarkup(request, translation) {
    const review = this.#review;
    this.#attention.clear(NOT_ALIGNED);
    this.#target.textContent = translation.text;
    if (review.sentences.length) {
      byId("markup-review").append(new ReviewTable(review, this.#editor, "document").node);
    }
    const write = async (signal) => {
      const send = (corrections) => this.#translate({ ...request, corrections }, signal);
      try {
        const { text } = review.corrected.length ? await review.write(send) : translation;
        this.#target.textContent = text;
        this.#settle();
      } catch (error) {
        if (signal.aborted) return;
        this.#outdate(false);
        this.#onError(error);
      }
    };
    let written = null;
    const update = (pause) => {
      const wanted = JSON.stringify(review.sentences.map(({ correction }) => correction));
      if (wanted === written) return;
      written = wanted;
      this.#outdate(true);
      const { signal } = (this.#writing = new AbortController());
      if (pause) setTimeout(() => signal.aborted || write(signal), pause);
      else write(signal);
    };
    review.addEventListener("change", () => update(TYPING_PAUSE));
    update(0);
  }

  #outdate(isAwaited) {
    this.#writing.abort();
    byId("copy-translation").disabled = true;
    this.#target.classList.add("stale");
    this.#target.ariaBusy = String(isAwaited);
  }

  #settle() {
    this.#target.classList.remove("stale");
    this.#target.ariaBusy = "false";
    byId("copy-translation").disabled = !this.#target.textContent.trim();
  }
}
