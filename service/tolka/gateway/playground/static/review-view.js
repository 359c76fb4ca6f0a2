// What every view of a review has: sentences that open the editor, the reason beside each mark,
// and a bar that counts them and leads to the next.

import { counted, element } from "./dom.js";
import { shortReason } from "./messages.js";

export class ReviewView {
  #editor;
  #nodes = new Map(); // sentence -> its element, for those that are drawn
  #last = null; // the sentence that was last opened
  #count = element("span", { className: "count", role: "status" });
  #next = element("button", { className: "next", onclick: () => this.next() }, "Next");
  bar = element("div", { className: "review-bar" }, this.#count, this.#next);

  constructor(review, editor) {
    this.review = review;
    this.#editor = editor;
    this.#next.ariaLabel = "Next sentence that needs a look";
    for (const type of ["change", "written"]) review.addEventListener(type, () => this.paint());
  }

  /** The sentences as this view lists them. */
  get order() {
    return this.review.sentences;
  }

  /** Draws a sentence that is not drawn yet. */
  reveal() {}

  /** New elements for `sentences`, in place of the earlier ones. */
  makeNodes(sentences) {
    this.#nodes = new Map(sentences.map((sentence) => [sentence, this.#makeNode(sentence)]));
    return this.#nodes;
  }

  paint() {
    for (const [sentence, node] of this.#nodes) {
      if (node.textContent !== sentence.current) node.textContent = sentence.current;
      node.classList.toggle("unsure", sentence.needsLook);
      node.classList.toggle("corrected", sentence.isCorrected);
      node.dataset.reason = [...new Set(sentence.currentWarnings.map(shortReason))].join(", ");
    }
    const summary = summarise(this.review) || "Click a sentence to correct it";
    if (this.#count.textContent !== summary) this.#count.textContent = summary;
    this.#next.hidden = !this.following(null);
    this.bar.classList.toggle("doubtful", !this.#next.hidden);
  }

  /** The first one after `sentence` that needs a look, going round. */
  following(sentence) {
    const [order, isWanted] = [this.order, (each) => each.needsLook && each !== sentence];
    return order.slice(order.indexOf(sentence) + 1).find(isWanted) ?? order.find(isWanted);
  }

  next() {
    const sentence = this.following(this.#last) ?? this.following(null);
    if (!sentence) return;
    if (!this.#nodes.has(sentence)) this.reveal(sentence);
    this.#open(sentence);
  }

  #open(sentence) {
    this.#last = sentence;
    this.#editor.open(this, sentence, this.#nodes.get(sentence));
  }

  #makeNode(sentence) {
    const node = element("span", { className: "sentence", role: "button", tabIndex: 0 });
    Object.assign(node, { ariaHasPopup: "dialog", ariaExpanded: "false" });
    // The end of a drag that selects text is a click too.
    node.addEventListener("click", () => {
      const selection = getSelection();
      if (selection.isCollapsed || !selection.containsNode(node, true)) this.#open(sentence);
    });
    node.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.#open(sentence);
    });
    return node;
  }
}

/** Such as "2 sentences need a look · 1 corrected". */
export function summarise({ sentences, corrected }) {
  const unsure = sentences.filter((each) => each.needsLook).length;
  return [
    unsure && `${counted(unsure, "sentence needs", "sentences need")} a look`,
    corrected.length && `${corrected.length.toLocaleString("en")} corrected`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Where its present text is from, or how sure the model is. */
export function standing({ isCorrected, origin, confidence }) {
  if (isCorrected || origin === "correction") return "Corrected";
  if (origin === "memory") return "From the memory";
  return confidence === null ? "" : `Confidence ${Math.floor(confidence)} of 100`;
}
