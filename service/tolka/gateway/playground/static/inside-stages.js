// Fills each stage's section: its shapes, how the model differs from the paper, its numbers and its code.

import { byId, element } from "./dom.js";
import { crossAttention, mask, secondWord, softmax } from "./inside-decoder.js";
import { differences } from "./inside-differences.js";
import { embedding, feedForward, positions } from "./inside-vectors.js";
import { drawFigure } from "./inside-figure.js";
import { firstChoice, oneHead, selfAttention } from "./inside-heads.js";
import { search } from "./inside-search.js";
import { Selection } from "./inside-selection.js";

const POSITION_CODE = { relative: "RelativePositionBias", learned: "LearnedPositions" };

/** For each section's id: what draws it, its tensors with their shapes, and the names of its code. */
function stages({ spec, source_tokens, target_tokens, beam_size }) {
  const [n, m] = [source_tokens.length, target_tokens.length];
  const { width, heads, head_width, recurrent_decoder } = spec;
  const vocabulary = spec.target_vocab_size ?? spec.vocab_size;
  const vectors = [`${n} tokens`, width];
  return {
    embedding: [embedding, { ids: [`${n} tokens`], table: [spec.vocab_size, width], embeddings: vectors }, ["Embedding"]],
    positions: [
      positions,
      spec.positions === "relative" ? { bias: [`${heads} heads`, `${n} queries`, `${n} keys`] } : { positions: vectors, sum: vectors },
      [POSITION_CODE[spec.positions] ?? "sinusoids"],
    ],
    "self-attention": [
      selfAttention,
      { in: vectors, weights: [`${heads} heads`, `${n} queries`, `${n} keys`], out: vectors },
      ["SelfAttention"],
    ],
    "one-head": [
      oneHead,
      { "Q, K, V": [`${n} tokens`, head_width], "QKᵀ": [n, n], output: [n, head_width] },
      ["ScaledDotProductAttention"],
    ],
    "feed-forward": [
      feedForward,
      { in: vectors, hidden: [n, spec.feed_forward_width], out: [n, width] },
      ["EncoderLayer", "AddAndNorm", "FeedForward"],
    ],
    mask: [
      mask,
      { in: [`${m} steps`, width], ...(recurrent_decoder ? { state: [width] } : { weights: [`${heads} heads`, `${m} steps`, `${m} inputs`] }) },
      ["DecoderLayer", recurrent_decoder ? "Cell" : "make_view"],
    ],
    "cross-attention": [
      crossAttention,
      { Q: [`${m} steps`, head_width], "K, V": [`${n} tokens`, head_width], weights: [`${heads} heads`, m, n] },
      ["CrossAttention"],
    ],
    softmax: [softmax, { in: [width], linear: [width, vocabulary], probabilities: [vocabulary] }, ["OutputLayer"]],
    search: [search, { "at each step": [beam_size === 1 ? "1 beam" : `${beam_size} beams`, vocabulary] }, ["choose"]],
  };
}

export function showStages(report, code) {
  const selection = new Selection({ ...firstChoice(report), step: secondWord(report), maskHead: -1, crossHead: -1 });
  const notes = differences(report);
  for (const [id, [draw, tensors, names]] of Object.entries(stages(report))) {
    byId(id).querySelector(".numbers")?.remove();
    const parts = [note(notes[id]), shapes(tensors), ...draw(report, selection), sources(names, code)];
    byId(id).append(element("div", { className: "numbers" }, ...parts));
  }
  drawFigure(report.spec, notes);
}

function note(sentences) {
  if (!sentences.length) return "";
  return element("p", { className: "differs" }, element("strong", {}, "≠ Unlike the paper. "), sentences.join(" "));
}

function shapes(tensors) {
  const item = ([name, sizes]) => element("li", {}, `${name} `, element("b", {}, `[${sizes.join(" × ")}]`));
  return element("ul", { className: "shapes", ariaLabel: "Shapes of the tensors" }, ...Object.entries(tensors).map(item));
}

function sources(names, code) {
  const excerpt = (name) =>
    element(
      "details",
      {},
      element("summary", {}, "Source: ", element("code", {}, name)),
      element("p", { className: "hint" }, `${code[name].file}, line ${code[name].line}`),
      element("pre", { tabIndex: 0 }, code[name].code),
    );
  const back = element("a", { href: "#figure", className: "to-figure" }, "↑ Figure 1");
  return element("div", { className: "sources" }, ...names.map(excerpt), back);
}
