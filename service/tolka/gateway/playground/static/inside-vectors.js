// The stages that show vectors: the embeddings, the positions, and a token's way through a layer.

import { element } from "./dom.js";
import { finding, hint, picker, quoted, signed, strip, table, token } from "./inside-drawing.js";
import { queryPicker } from "./inside-heads.js";

export function embedding({ source_tokens, source_ids, spec, vectors: { embeddings } }) {
  const rows = source_tokens.map((spelling, at) => [token(spelling), source_ids[at], strip(embeddings.sample[at])]);
  return [
    table("Tokens and their embeddings", ["Token", "Id", "Embedding"], rows),
    hint(
      `A strip shows ${embeddings.sample[0].length} of a vector’s ${spec.width} numbers: green above zero, orange below. ` +
        "▁ is the space before a word, and </s> is the end of the sentence." +
        (source_tokens.includes("<unk>") ? " <unk> stands for characters that the vocabulary lacks: the model cannot tell which they were." : ""),
    ),
  ];
}

export function positions({ source_tokens, spec, vectors }) {
  if (vectors.position_bias) return positionBias(vectors.position_bias, source_tokens.length - 1);
  const row = (spelling, at) => [token(spelling), at, strip(vectors.positions.sample[at]), strip(vectors.input.sample[at])];
  return [
    table("Positions", ["Token", "Position", "Its vector", "Added to the embedding"], source_tokens.map(row)),
    spec.positions === "learned" ? "" : hint("Read down a column: fast waves tell neighbours apart, and slow ones tell far positions apart."),
  ];
}

function positionBias(bias, reach) {
  const ends = [`${reach} before`, "itself", `${reach} after`].map((text) => element("span", {}, text));
  const centred = (numbers) => numbers.map((number) => number - numbers.toSorted((a, b) => a - b)[reach]);
  const rows = bias.map((numbers, head) => [`Head ${head + 1}`, strip(centred(numbers), 5)]);
  return [
    table("The bias by distance", ["", element("span", { className: "axis" }, ...ends)], rows),
    hint("Each head’s bias by where the key stands, against its median: green draws attention there, and orange keeps it away. All encoder layers share it, and the decoder has its own."),
  ];
}

export function feedForward(report, selection) {
  const { spec, source_tokens, vectors } = report;
  const layerOf = (head) => Math.floor(head / spec.heads);
  const choose = (layer) => ({ head: layer * spec.heads + (selection.values.head % spec.heads), layer });
  selection.watch(["head"], ({ head }) => selection.set({ layer: layerOf(head) }));
  const layers = selection.radios("layer", vectors.layers.map((_, layer) => `${layer + 1}`), choose);

  const draw = ({ query, layer }) => {
    const { attention, feed_forward, hidden, active } = vectors.layers[layer];
    const row = (name, { sample, length }) => [name, strip(sample[query]), signed(length[query], length[query] < 100 ? 1 : 0)];
    const around = ({ sum, normed }, ...inner) =>
      spec.norm_first ? [row("x after the norm", normed), ...inner, row("Add to x: the new x", sum)] : [...inner, row("Add to x", sum), row("Norm: the new x", normed)];
    const rows = [
      row("x, as it comes in", attention.input),
      ...around(attention, row("Attention’s output", attention.update)),
      ...around(feed_forward, row("Feed-forward: hidden", hidden), row("Feed-forward: output", feed_forward.update)),
    ];
    return [
      finding(
        `In layer ${layer + 1}, adding attention’s output turns the vector of ${quoted(source_tokens[query])} by ${turn(attention, query)}°, ` +
          `and adding the feed-forward layer’s by ${turn(feed_forward, query)}°. ` +
          `Of that layer’s ${spec.feed_forward_width} hidden units, ${active[query]} are above zero.`,
      ),
      table("A token’s vector through one layer", ["", "Vector", "Length"], rows),
      hint("Each strip is coloured on its own scale, so compare sizes by the lengths. A decoder layer does the same around each of its three sublayers."),
    ];
  };
  return [queryPicker("Token", report, selection), picker("Layer", layers), selection.view(["query", "layer"], draw)];
}

/** The angle between a vector and its sum with the update, in degrees, by the law of cosines. */
function turn({ input, update, sum }, at) {
  const [before, change, after] = [input, update, sum].map(({ length }) => length[at]);
  const cosine = (before ** 2 + after ** 2 - change ** 2) / (2 * before * after || 1);
  return Math.round((Math.acos(Math.max(-1, Math.min(cosine, 1))) * 180) / Math.PI);
}
