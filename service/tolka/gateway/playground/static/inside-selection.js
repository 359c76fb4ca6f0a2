// What the reader has chosen: a token, a head, a step. Several stages show and change the same choice.

import { element } from "./dom.js";

let groups = 0;

export class Selection {
  #watchers = [];

  constructor(values) {
    this.values = values;
  }

  set(changes) {
    const changed = Object.keys(changes).filter((key) => changes[key] !== this.values[key]);
    this.values = { ...this.values, ...changes };
    for (const [keys, update] of this.#watchers) {
      if (keys.some((key) => changed.includes(key))) update(this.values);
    }
  }

  /** Calls `update` at once, and whenever one of these choices changes. */
  watch(keys, update) {
    this.#watchers.push([keys, update]);
    update(this.values);
  }

  /** An element that holds the nodes that `draw` gives for the present choices. */
  view(keys, draw, properties = {}) {
    const node = element("div", properties);
    this.watch(keys, (values) => node.replaceChildren(...draw(values)));
    return node;
  }

  /** Radio buttons around `contents`, for an index. `choose` gives all that changes with it. */
  radios(key, contents, choose = (index) => ({ [key]: index })) {
    const name = `choice-${groups++}`;
    const inputs = contents.map((_, index) => element("input", { type: "radio", name, onclick: () => this.set(choose(index)) }));
    this.watch([key], (values) => (inputs[values[key]].checked = true));
    return contents.map((content, index) => element("label", { className: "choice" }, inputs[index], content));
  }

  /** A mouse over one of these labels shows its choice, and a click keeps it. */
  previewOnHover(group, labels, choose) {
    let kept = null;
    for (const [index, label] of labels.entries()) {
      label.addEventListener("pointermove", ({ pointerType }) => {
        if (pointerType !== "mouse" || label.control.checked) return;
        kept ??= this.values;
        this.set(choose(index));
      });
    }
    group.addEventListener("click", () => (kept = null));
    group.addEventListener("pointerleave", () => {
      if (kept) this.set(kept);
      kept = null;
    });
  }
}
