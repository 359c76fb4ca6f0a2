// Point at a word, in either pane or in the heat map, and its links light up in all three.

import { linkWords, percent, sentences, shade } from "./alignment.js";
import { byId, element } from "./dom.js";
import { HeatMap } from "./heat-map.js";

const INVITATION = "Point at a word to see where the decoder looked while writing it.";

export class Attention {
  #heatMap = new HeatMap((word) => this.#choose(word));
  #spans = new Map(); // word -> its element in a pane
  #words = new WeakMap(); // element -> its word
  #written = [];
  #chosen = null;

  constructor() {
    for (const pane of [byId("source"), byId("target")]) {
      for (const type of ["pointermove", "pointerdown"]) {
        pane.addEventListener(type, (event) => this.#point(event));
      }
    }
    for (const area of [byId("source"), byId("target"), byId("heat-map")]) {
      area.addEventListener("pointerleave", (event) => {
        if (event.pointerType !== "touch") this.#choose(null); // lifting a finger also fires this event
      });
    }
    for (const area of [byId("target"), byId("heat-map")]) {
      area.addEventListener("keydown", (event) => this.#step(event));
    }
  }

  /** The translation's `pieces` are its sentences: {node, start, end}. */
  show(sourceText, translation) {
    this.clear(INVITATION);
    const sides = linkWords(sourceText, translation.text, translation.alignment);
    this.#written = sides.target.words;
    this.#mark({ node: byId("mirror"), start: 0, end: Infinity }, sides.source, sides.source.words);
    for (const piece of translation.pieces) this.#mark(piece, sides.target, this.#written);
    this.#heatMap.show(sentences(sides));
  }

  /** Forgets the links. The heat map stays, dimmed, so that the page does not jump. */
  suspend() {
    this.#choose(null);
    this.#spans.clear();
    this.#words = new WeakMap();
    this.#written = [];
    this.#heatMap.suspend(true);
  }

  /** Shows `hint` in place of a heat map. */
  clear(hint) {
    this.suspend();
    this.#heatMap.show([]);
    byId("reading").textContent = hint;
  }

  #mark({ node, start, end }, side, words) {
    const content = document.createDocumentFragment();
    let position = start;
    for (const word of words) {
      if (word.start < position || word.end > end) continue;
      const span = element("span", { className: "word" }, word.text);
      this.#spans.set(word, span);
      this.#words.set(span, word);
      content.append(side.slice(position, word.start), span);
      position = word.end;
    }
    content.append(side.slice(position, end));
    node.replaceChildren(content);
  }

  #point({ clientX, clientY }) {
    // The source's words lie behind its textarea. Between two words, the last one stays chosen.
    const span = document.elementsFromPoint(clientX, clientY).find((e) => this.#words.has(e));
    if (span) this.#choose(this.#words.get(span));
  }

  #step(event) {
    const index = this.#written.indexOf(this.#chosen);
    // The first step starts at the sentence that has the focus.
    const own = this.#words.get(event.target.querySelector(":scope > .word"));
    const first = Math.max(this.#written.indexOf(own), 0);
    const [next, previous] = [index < 0 ? first : index + 1, Math.max(index, 0) - 1];
    const goal = { ArrowRight: next, ArrowDown: next, ArrowLeft: previous, ArrowUp: previous };
    if (event.key === "Escape") this.#choose(null);
    if (!(event.key in goal) || !this.#written.length || event.altKey || event.shiftKey) return;
    event.preventDefault();
    const word = this.#written.at(goal[event.key] % this.#written.length);
    this.#choose(word);
    const [strongest] = [...word.links].sort((a, b) => b[1] - a[1])[0];
    const area = event.currentTarget;
    if (area === byId("target")) scrollPaneTo(byId("source-scroller"), this.#spans.get(strongest));
    const place = area === byId("target") ? this.#spans.get(word) : area.querySelector("th.chosen");
    place?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #choose(word) {
    if (word === this.#chosen) return;
    this.#light(this.#chosen, false);
    this.#light(word, true);
    this.#chosen = word;
    this.#heatMap.choose(word);
    byId("reading").textContent = word ? this.#describe(word) : INVITATION;
  }

  #light(word, on) {
    if (!word) return;
    this.#spans.get(word)?.classList.toggle("chosen", on);
    for (const [other, weight] of word.links) {
      this.#spans.get(other)?.style.setProperty("--weight", on ? shade(weight) : "");
    }
  }

  #describe(word) {
    const strongest = [...word.links].sort((a, b) => b[1] - a[1]).slice(0, 3);
    const others = strongest.map(([other, weight]) => `“${other.text}” ${percent(weight)}`);
    const verb = this.#written.includes(word) ? "came from" : "went into";
    return `“${word.text}” ${verb} ${others.join(", ")}`;
  }
}

/** Scrolls the pane alone. On a phone, scrolling the page too would hide the other pane. */
function scrollPaneTo(pane, node) {
  if (!node) return;
  const [outer, inner] = [pane, node].map((each) => each.getBoundingClientRect());
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  pane.scrollTop += inner.top - outer.top - outer.height / 2;
}
