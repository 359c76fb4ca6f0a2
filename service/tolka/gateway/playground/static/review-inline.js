// The review of plain text, in the translation's own pane. The page puts corrections in by itself.

import { byId } from "./dom.js";
import { ReviewView } from "./review-view.js";

const length = (text) => Array.from(text).length; // the API counts code points

export class InlineReview extends ReviewView {
  #pieces = []; // {sentence, node, start, end}, by the text as it came
  #translation;
  #onPaint;

  /** `onPaint` gets the corrected {text, alignment, pieces}. */
  constructor(review, editor, translation, onPaint) {
    super(review, editor);
    this.#translation = translation;
    this.#onPaint = onPaint;
    const { text } = translation;
    const content = document.createDocumentFragment();
    let [done, end] = [0, 0]; // the same position, in UTF-16 units and in code points
    for (const [sentence, node] of this.makeNodes(review.sentences)) {
      const index = text.indexOf(sentence.text, done);
      if (index < 0) continue;
      const gap = text.slice(done, index);
      const start = end + length(gap);
      [done, end] = [index + sentence.text.length, start + length(sentence.text)];
      this.#pieces.push({ sentence, node, start, end });
      content.append(gap, node);
    }
    byId("target").replaceChildren(content, text.slice(done));
    this.paint();
  }

  get order() {
    return this.#pieces.map(({ sentence }) => sentence);
  }

  /** A corrected sentence has no links, and moves those after it. */
  paint() {
    super.paint();
    const [alignment, pieces] = [[], []];
    let shift = 0;
    for (const { sentence, node, start, end } of this.#pieces) {
      for (const link of sentence.isCorrected ? [] : (this.#translation.alignment ?? [])) {
        if (link.target[0] < start || link.target[1] > end) continue;
        alignment.push({ ...link, target: link.target.map((offset) => offset + shift) });
      }
      pieces.push({ node, start: start + shift, end: start + shift + length(sentence.current) });
      shift += length(sentence.current) - length(sentence.text);
    }
    this.#onPaint({ text: byId("target").textContent, alignment, pieces });
  }
}
