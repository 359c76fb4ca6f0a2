// One sentence's cross-attention as a table: a row for each word written, a column for each read.

import { percent, shade } from "./alignment.js";
import { byId, element } from "./dom.js";

export class HeatMap {
  #sentences = [];
  #index = 0;
  #cells = new Map(); // word -> its label and its cells
  #chosen = [];
  #onPoint;

  /** `onPoint` is given the word under the pointer, or null. */
  constructor(onPoint) {
    this.#onPoint = onPoint;
    byId("previous").addEventListener("click", () => this.#turnTo(this.#index - 1));
    byId("next").addEventListener("click", () => this.#turnTo(this.#index + 1));
  }

  show(sentences) {
    this.#sentences = sentences;
    this.suspend(false);
    byId("pager").hidden = sentences.length < 2;
    if (sentences.length) this.#turnTo(0);
    else byId("heat-map").replaceChildren();
  }

  suspend(inert) {
    byId("heat-map").inert = byId("pager").inert = inert;
  }

  /** Marks a word's row or column, in whichever sentence it is. */
  choose(word) {
    if (word && !this.#cells.has(word)) {
      const has = ({ rows, columns }) => rows.includes(word) || columns.includes(word);
      this.#turnTo(this.#sentences.findIndex(has));
    }
    for (const cell of this.#chosen) cell.classList.remove("chosen");
    this.#chosen = this.#cells.get(word) ?? [];
    for (const cell of this.#chosen) cell.classList.add("chosen");
  }

  #turnTo(index) {
    const count = this.#sentences.length;
    this.#index = (index + count) % count;
    byId("page").textContent = `Sentence ${this.#index + 1} of ${count}`;
    const { rows, columns } = this.#sentences[this.#index];
    this.#cells = new Map();
    const top = element("tr", {}, element("td"), ...columns.map((w) => this.#label(w, "col")));
    const body = rows.map((row) => {
      const label = this.#label(row, "row");
      return element("tr", {}, label, ...columns.map((column) => this.#cell(row, column)));
    });
    byId("heat-map").replaceChildren(
      element("table", {}, element("thead", {}, top), element("tbody", {}, ...body)),
    );
  }

  #label(word, scope) {
    const onpointerenter = () => this.#onPoint(word);
    const label = element("th", { scope, onpointerenter }, element("span", {}, word.text));
    this.#cells.set(word, [label]);
    return label;
  }

  #cell(row, column) {
    const weight = row.links.get(column) ?? 0;
    const title = `${row.text} ← ${column.text}: ${percent(weight)}`;
    const cell = element("td", { title, onpointerenter: () => this.#onPoint(row) });
    cell.style.setProperty("--weight", shade(weight));
    for (const word of [row, column]) this.#cells.get(word).push(cell);
    return cell;
  }
}
