// The encoder's self-attention: all heads at a glance, and the arithmetic of one.
//
// `query` is the token that looks, and `key` the one that is looked for. `head` counts through all layers.

import { element } from "./dom.js";
import {
  SHADES, bar, cell, finding, hint, indexOfMax, matrix, percent, picker, quoted, scrolling, signed, strip, strong, svg, table, token, withWeight, word,
} from "./inside-drawing.js";

export const headName = (head, { heads }) => `layer ${Math.floor(head / heads) + 1}, head ${(head % heads) + 1}`;

/** [heads of all layers, keys] */
const weightsOf = (report, query) => report.encoder_attention.flat().map((weights) => weights[query]);

const lookingFor = (report, query, key) => ({ key, head: indexOfMax(weightsOf(report, query).map((row) => row[key])) });

/** For each key, the number of heads that give it their greatest weight. */
function headCounts(report, query) {
  const favourites = weightsOf(report, query).map(indexOfMax);
  return report.source_tokens.map((_, key) => favourites.filter((each) => each === key).length);
}

/** Begins with the strongest favourite of any head, if possible a word beyond the neighbours, which many heads look at anyway. */
function pointingAt(report, query) {
  const [rows, [start, end]] = [weightsOf(report, query), report.text_span];
  const isFarWord = (key) => start <= key && key < end && Math.abs(key - query) > 1 && /[\p{L}\p{N}]/u.test(word(report.source_tokens[key]));
  const head = indexOfMax(rows.map((row) => Math.max(...row) + isFarWord(indexOfMax(row))));
  return { query, key: indexOfMax(rows[head]), head };
}

/** The example’s pronoun, or else the longest token. */
export function firstChoice(report) {
  const { source_tokens: tokens, text_span: [start, end] } = report;
  const longest = start + indexOfMax([...tokens.slice(start, end).map((each) => each.length), 0]);
  return pointingAt(report, tokens.includes("▁it") ? tokens.indexOf("▁it") : longest);
}

export function queryPicker(label, report, selection, onHover = false) {
  const choose = (query) => (query === selection.values.query ? {} : pointingAt(report, query));
  const labels = selection.radios("query", report.source_tokens.map(token), choose);
  const group = picker(label, labels);
  if (onHover) selection.previewOnHover(group, labels, choose);
  return group;
}

export function selfAttention(report, selection) {
  const tokens = report.source_tokens;
  const drawHead = ({ query, head }) => {
    const weights = report.encoder_attention.flat()[head];
    const onChoose = (query) => selection.set({ query });
    const whole = matrix({ label: "The head’s weights", weights, queries: tokens, keys: tokens, chosen: query, onChoose });
    return [
      element("h3", {}, `In ${headName(head, report.spec)}`),
      element("div", { className: "halves" }, lines(tokens, query, weights[query]), whole),
      hint("In the matrix, each row is a token that looks, and each column a token that is looked at. The encoder has no mask, though a head may learn to look only back or only ahead. " + SHADES),
    ];
  };
  return [
    queryPicker("Point at a token", report, selection, true),
    keyPicker(report, selection),
    selection.view(["query", "key"], (values) => [summary(report, values)], { className: "steady" }),
    allHeads(report, selection),
    hint(
      "Each cell is a head, with the token that gets its greatest weight. Choose one to see all its weights. " +
        "The page first marks the strongest link to a word beyond the neighbours, if a head has one. " +
        "A head with nothing to find often rests on punctuation, the prompt or </s>. A weight shows where information is read from, and does not prove what it is used for.",
    ),
    selection.view(["query", "head"], drawHead),
  ];
}

function keyPicker(report, selection) {
  const counts = report.source_tokens.map(() => element("small"));
  selection.watch(["query"], ({ query }) => {
    for (const [key, count] of headCounts(report, query).entries()) counts[key].textContent = count;
  });
  const contents = report.source_tokens.map((spelling, key) => element("span", {}, token(spelling), " ", counts[key]));
  const labels = selection.radios("key", contents, (key) => lookingFor(report, selection.values.query, key));
  const group = picker("How many heads give each token their greatest weight. Choose one to mark those heads", labels);
  group.classList.add("keys");
  return group;
}

function summary(report, { query, key }) {
  const rows = weightsOf(report, query);
  const counts = headCounts(report, query);
  const count = counts[key];
  const others = [...counts.keys()].filter((at) => at !== key && counts[at]).sort((a, b) => counts[b] - counts[a]);
  const elsewhere = others.slice(0, 3).map((at) => `${quoted(report.source_tokens[at])} (${counts[at]})`);
  const { head } = lookingFor(report, query, key);
  const [from, to] = [query, key].map((at) => quoted(report.source_tokens[at]));
  const isFew = count > 0 && count < rows.length / 4;
  return finding(
    strong(`${from} looks most at ${to} in ${isFew ? "only " : ""}${count || "none"} of the ${rows.length} heads. `),
    `The link is strongest in ${headName(head, report.spec)}, with ${percent(rows[head][key])} of the weight.`,
    others.length ? ` Other heads look most at ${elsewhere.join(", ")}${others.length > 3 ? " and more" : ""}.` : "",
  );
}

function allHeads(report, selection) {
  const { heads, encoder_layers } = report.spec;
  const contents = Array.from({ length: encoder_layers * heads }, () => element("span"));
  const labels = selection.radios("head", contents);
  selection.watch(["query", "key"], ({ query, key }) => {
    for (const [head, row] of weightsOf(report, query).entries()) {
      const most = indexOfMax(row);
      const [name, share] = [word(report.source_tokens[most]), percent(row[most])];
      contents[head].replaceChildren(element("bdi", {}, name), element("small", {}, share));
      labels[head].control.ariaLabel = labels[head].title = `${headName(head, report.spec)}: ${name}, ${share}`;
      withWeight(labels[head], row[most]).classList.toggle("found", most === key);
    }
  });
  const heading = (name, number, scope) => element("th", { scope }, element("span", {}, `${name} `), number + 1);
  const top = element("tr", {}, cell(), ...Array.from({ length: heads }, (_, head) => heading("Head", head, "col")));
  const row = (_, layer) =>
    element("tr", {}, heading("Layer", layer, "row"), ...labels.slice(layer * heads, (layer + 1) * heads).map((label) => cell(label)));
  const grid = element("table", { className: "heads" }, top, ...Array.from({ length: encoder_layers }, row));
  grid.style.setProperty("--columns", heads);
  return scrolling("All heads: a row for each layer", grid);
}

/** As in the paper's figures 3 to 5: a line from the query to each key. */
function lines(tokens, query, weights) {
  const y = (at) => 19 * at + 11;
  const text = (x, at, anchor, content, isMarked) =>
    svg("text", { x, y: y(at) + 4, "text-anchor": anchor, class: isMarked ? "marked" : "" }, content);
  const parts = tokens.flatMap((spelling, at) => [
    text(80, at, "end", word(spelling), at === query),
    svg("line", { x1: 86, y1: y(query), x2: 164, y2: y(at), "stroke-width": 1 + 4 * weights[at], opacity: Math.sqrt(weights[at]) }),
    text(170, at, "start", `${word(spelling)}${weights[at] >= 0.02 ? ` (${percent(weights[at])})` : ""}`, at === indexOfMax(weights)),
  ]);
  const label = `Lines from ${quoted(tokens[query])} to each token. The next stage has the numbers.`;
  return svg("svg", { class: "lines", viewBox: `0 0 290 ${y(tokens.length)}`, role: "img", "aria-label": label }, ...parts);
}

export function oneHead(report, selection) {
  const { spec, source_tokens: tokens, vectors } = report;
  const draw = ({ query, head }) => {
    const { queries, keys, values, output, products } = vectors.layers.flatMap((layer) => layer.heads)[head];
    const weights = report.encoder_attention.flat()[head][query];
    const bias = vectors.position_bias?.[head % spec.heads].slice(tokens.length - 1 - query);
    const scaled = products[query].map((product) => product / (spec.scale_attention ? Math.sqrt(spec.head_width) : 1));
    const columns = [
      ["Key k", (at) => strip(keys.sample[at])],
      ["q · k", (at) => signed(products[query][at])],
      spec.scale_attention && [`÷ √${spec.head_width}`, (at) => signed(scaled[at])],
      bias && ["+ bias", (at) => signed(bias[at])],
      bias && ["= score", (at) => signed(scaled[at] + bias[at])],
      ["Softmax", (at) => bar(weights[at])],
      ["Value v", (at) => strip(values.sample[at])],
    ].filter(Boolean);
    const rows = tokens.map((spelling, at) => [token(spelling), ...columns.map(([, content]) => content(at))]);
    const vector = (name, { sample }) => element("p", { className: "vector" }, strong(name), strip(sample[query]));
    const most = indexOfMax(weights);
    return [
      finding(
        `This is ${quoted(tokens[query])} in ${headName(head, spec)}, as chosen above. Its highest score is for ${quoted(tokens[most])}, ` +
          `so that token’s value enters the output with a weight of ${percent(weights[most])}. A score that is higher by 1 gets e = 2.7 times the weight.`,
      ),
      vector(`Query q of ${quoted(tokens[query])}`, queries),
      table("From scores to weights", ["", ...columns.map(([name]) => name)], rows, most),
      vector("Output: Σ weight × v", output),
      hint(
        `A strip shows ${queries.sample[0].length} of ${spec.head_width} numbers. The outputs of the layer’s ${spec.heads} heads ` +
          `are joined, and one more matrix turns them into a vector of ${spec.width}.`,
      ),
    ];
  };
  return [selection.view(["query", "head"], draw)];
}
