// The review of markup or a file: each source beside its translation, a page at a time.

import { byId, element } from "./dom.js";
import { ReviewView, standing } from "./review-view.js";

const PAGE = 20; // sentences

/** By how they came, so that a row stays in its place when it is corrected. */
const leastSureFirst = (a, b) =>
  Boolean(b.warnings.length) - Boolean(a.warnings.length) ||
  (a.confidence ?? 100) - (b.confidence ?? 100);

export class ReviewTable extends ReviewView {
  node = byId("review-table").content.firstElementChild.cloneNode(true);
  #listed = [];
  #page = 0;
  #standings = new Map(); // sentence -> its element

  /** `order` is "unsure" or "document". */
  constructor(review, editor, order) {
    super(review, editor);
    this.#part("controls").prepend(this.bar);
    this.#part("order").value = order;
    for (const name of ["order", "find"]) {
      this.#part(name).addEventListener("input", () => this.#list());
    }
    for (const [name, by] of [
      ["earlier", -1],
      ["later", 1],
    ]) {
      this.#part(name).addEventListener("click", () => {
        this.#turnTo(this.#page + by);
        this.node.scrollIntoView({ block: "start" });
        this.node.querySelector(".sentence").focus({ preventScroll: true });
      });
    }
    this.#list();
  }

  get order() {
    return this.#listed;
  }

  reveal(sentence) {
    this.#turnTo(Math.floor(this.#listed.indexOf(sentence) / PAGE));
  }

  paint() {
    super.paint();
    for (const [sentence, node] of this.#standings) node.textContent = standing(sentence);
  }

  #list() {
    const wanted = this.#part("find").value.trim().toLowerCase();
    this.#listed = this.review.sentences.filter(({ source, current, where }) => {
      return [source, current, where].some((text) => text?.toLowerCase().includes(wanted));
    });
    if (this.#part("order").value === "unsure") this.#listed.sort(leastSureFirst);
    this.#turnTo(0);
  }

  #turnTo(page) {
    const total = this.#listed.length;
    const [start, end] = [page * PAGE, Math.min((page + 1) * PAGE, total)];
    this.#page = page;
    this.#standings.clear();
    const nodes = this.makeNodes(this.#listed.slice(start, end));
    this.#part("rows").replaceChildren(...[...nodes].map((pair) => this.#row(...pair)));
    const [first, last, all] = [start + 1, end, total].map((n) => n.toLocaleString("en"));
    this.#part("range").textContent = total
      ? `${first}–${last} of ${all}`
      : "No sentence has that.";
    this.#part("earlier").disabled = start === 0;
    this.#part("later").disabled = end === total;
    this.#part("earlier").hidden = this.#part("later").hidden = total <= PAGE;
    this.#part("pages").hidden = total > 0 && total <= PAGE;
    this.paint();
  }

  #row(sentence, node) {
    this.#standings.set(sentence, element("span"));
    const parts = (sentence.where ?? "").split(/(?<=[._/])/); // a long key breaks between these
    const where = element("span", {}, ...parts.flatMap((part) => [part, element("wbr")]));
    const lang = this.review.fields.target_lang;
    const onclick = (event) => event.target === event.currentTarget && node.click();
    return element(
      "li",
      {},
      element("div", { className: "place" }, where, this.#standings.get(sentence)),
      element("div", { className: "original", dir: "auto" }, sentence.source),
      element("div", { className: "translated", dir: "auto", lang, onclick }, node),
    );
  }

  #part(name) {
    return this.node.querySelector(`.${name}`);
  }
}
