// A translation's `alignment`, as words, each with the words it is aligned with.

/**
 * Returns the two sides. Each has `characters` (the API counts code points) and `words` in order.
 * A word is {text, start, end, links}, and `links` maps words of the other side to weights.
 */
export function linkWords(sourceText, targetText, links) {
  const source = new Side(sourceText);
  const target = new Side(targetText);
  for (const link of links) {
    const [from, to] = [source.wordAt(link.source), target.wordAt(link.target)];
    from.links.set(to, link.weight);
    to.links.set(from, link.weight);
  }
  return { source, target };
}

class Side {
  #words = new Map();

  constructor(text) {
    this.characters = Array.from(text);
  }

  get words() {
    return [...this.#words.values()].sort((a, b) => a.start - b.start);
  }

  slice(start, end) {
    return this.characters.slice(start, end).join("");
  }

  wordAt([start, end]) {
    const key = `${start}:${end}`;
    if (!this.#words.has(key)) {
      this.#words.set(key, { text: this.slice(start, end), start, end, links: new Map() });
    }
    return this.#words.get(key);
  }
}

/** The target's words by sentence, each with the source words that they attend to. */
export function sentences({ target }) {
  const found = [];
  let last = null;
  let reach = 0; // the furthest source position aligned so far
  for (const word of target.words) {
    const linked = [...word.links.keys()];
    const hasEnded = last && /[.!?。！？؟।\n]/u.test(target.slice(last.end - 1, word.start));
    // The model sees one sentence at a time, so no link crosses the end of one.
    const isNew = hasEnded && linked.every((other) => other.start >= reach);
    if (!last || (isNew && /[\p{L}\p{N}]/u.test(word.text))) found.push([]);
    found.at(-1).push(word);
    reach = Math.max(reach, ...linked.map((other) => other.end));
    last = word;
  }
  return found.map((rows) => {
    const columns = new Set(rows.flatMap((word) => [...word.links.keys()]));
    return { rows, columns: [...columns].sort((a, b) => a.start - b.start) };
  });
}

export const percent = (weight) => `${Math.round(100 * weight)}%`;

/** How strongly a weight is drawn. The root keeps faint links visible. */
export const shade = (weight) => Math.min(1, weight) ** 0.7;
