// Marks the sentences that need a look. Clicking any sentence offers its alternatives.

import { byId, element } from "./dom.js";
import { locateSentences, withChoices } from "./sentences.js";

const ALTERNATIVES = 3;

export class Review {
  #api;
  #onDraw;
  #request;
  #translation;
  #sentences = [];
  #nodes = new Map(); // sentence -> its element
  #job = new AbortController();

  /** `onDraw(sourceText, edited, translation)` is called whenever the translation is drawn. */
  constructor(api, onDraw) {
    this.#api = api;
    this.#onDraw = onDraw;
    const menu = byId("menu");
    menu.addEventListener("keydown", (event) => this.#step(event));
    menu.addEventListener("beforetoggle", ({ newState }) => {
      if (newState !== "closed") return;
      this.#job.abort();
      for (const node of this.#nodes.values()) node.ariaExpanded = "false";
    });
  }

  show(request, translation) {
    this.#request = request;
    this.#translation = translation;
    this.#sentences = locateSentences(request, translation);
    this.#draw();
  }

  /** Offers nothing until the next `show`. */
  suspend() {
    byId("menu").togglePopover(false);
    this.#nodes.clear();
    byId("review-hint").textContent = "";
  }

  #draw() {
    const edited = withChoices(this.#translation, this.#sentences);
    const content = document.createDocumentFragment();
    this.#nodes.clear();
    for (const piece of edited.pieces) {
      piece.node = element("span", {}, piece.text);
      const { confidence, warnings } = piece.sentence; // some chat servers give no confidence
      const isDoubtful = warnings.length && this.#translation.models.length;
      if (confidence !== null || isDoubtful) this.#makeButton(piece.node, piece.sentence);
      content.append(piece.gap, piece.node);
    }
    byId("target").replaceChildren(content, edited.rest);
    byId("review-hint").textContent = this.#nodes.size ? "Click for alternatives" : "";
    this.#onDraw(this.#request.text, this.#translation.alignment && edited, this.#translation);
  }

  #makeButton(node, sentence) {
    const isUnsure = sentence.warnings.length > 0;
    Object.assign(node, { role: "button", tabIndex: 0, ariaHasPopup: "dialog" });
    node.className = isUnsure ? "sentence unsure" : "sentence";
    node.ariaExpanded = "false";
    node.title = describe(sentence);
    // The end of a drag that selects text is a click too.
    node.addEventListener("click", () => getSelection().toString() || this.#open(sentence));
    node.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.#open(sentence);
    });
    this.#nodes.set(sentence, node);
  }

  async #open(sentence) {
    const [menu, node] = [byId("menu"), this.#nodes.get(sentence)];
    if (!node) return;
    menu.togglePopover(false);
    const { signal } = (this.#job = new AbortController());
    const pane = byId("target").getBoundingClientRect();
    Object.assign(menu.style, {
      top: `${node.getBoundingClientRect().bottom + scrollY + 6}px`,
      left: `${pane.left + scrollX + 10}px`,
      width: `${pane.width - 20}px`,
    });
    node.focus(); // closing the menu gives the focus back
    node.ariaExpanded = "true";
    menu.showPopover();
    this.#list(sentence, "Looking for alternatives…");
    try {
      sentence.alternatives ??= await this.#fetchAlternatives(sentence, signal);
      if (signal.aborted) return;
      this.#list(sentence, sentence.alternatives.length ? "" : "There is no other translation.");
    } catch (error) {
      if (!signal.aborted) this.#list(sentence, error.message);
    }
  }

  /** Only now, as the wider search would slow down every keystroke. */
  async #fetchAlternatives(sentence, signal) {
    const { source_lang } = this.#translation;
    const fields = { text: sentence.source, source_lang, alternatives: ALTERNATIVES, stream: true };
    const body = { ...this.#request, ...fields };
    const [found] = (await this.#api.stream("translate", body, () => {}, signal)).translations;
    const texts = [found.text, ...found.alternatives];
    return texts.filter((text) => text !== sentence.text && text !== sentence.source);
  }

  #list(sentence, note) {
    const current = sentence.choice ?? sentence.text;
    const buttons = [sentence.text, ...(sentence.alternatives ?? [])].map((text) => {
      const button = element("button", { dir: "auto", lang: byId("target").lang }, text);
      button.ariaCurrent = String(text === current);
      button.addEventListener("click", () => this.#choose(sentence, text));
      return button;
    });
    byId("alternatives").replaceChildren(...buttons.map((button) => element("li", {}, button)));
    byId("menu-title").textContent = describe(sentence);
    byId("menu-note").textContent = note;
    buttons.find((button) => button.ariaCurrent === "true").focus();
  }

  #choose(sentence, text) {
    byId("menu").togglePopover(false);
    sentence.choice = text;
    this.#draw();
    this.#nodes.get(sentence).focus();
  }

  #step(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const buttons = [...byId("alternatives").querySelectorAll("button")];
    buttons.at((buttons.indexOf(document.activeElement) + by) % buttons.length).focus();
  }
}

function describe({ confidence, warnings }) {
  const score = confidence === null ? "" : `Confidence ${Math.floor(confidence)} of 100`;
  return `${warnings.length ? "Needs a look. " : ""}${score}`.trim();
}
