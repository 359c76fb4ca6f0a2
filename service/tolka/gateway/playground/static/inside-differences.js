// Where a model differs from the paper's, by its spec. The keys are the ids of the stages.

const ACTIVATIONS = { gelu: "GELU", gelu_tanh: "GELU", silu: "SiLU (swish)" };
const POSITIONS = {
  relative:
    "Nothing is added to the embeddings. Each head instead adds a learned bias to its attention scores, " +
    "by how far the key is from the query.",
  learned: "The vectors that are added come from a learned table, a variant that the paper tried in its table 3.",
  halves: "The sinusoids are the same, but all the sines come first, and then all the cosines.",
  halves_inclusive: "All the sines come first, and then all the cosines, with slightly different wavelengths.",
};

export function differences({ spec, source_tokens, text_span: [start], steps, beam_size }) {
  const prompt = source_tokens.slice(0, start).join("").replaceAll("▁", " ").trim();
  const unscaled = !spec.scale_attention && `The scores are not divided by √${spec.head_width}.`;
  const biased = spec.positions === "relative" && "A bias for the key’s distance is added before the softmax.";
  const notes = {
    embedding: [
      prompt && `The input begins with “${prompt}”, which tells the model its task or its languages.`,
      !spec.scale_embeddings && `The embeddings are not multiplied by √${spec.width}.`,
      spec.target_vocab_size && "The source and the translation have separate tables.",
    ],
    positions: [POSITIONS[spec.positions], spec.embedding_norm && "The sum goes through a norm."],
    "self-attention": [(unscaled || biased) && "The scores behind these weights are made a little differently, as the next stage shows."],
    "one-head": [unscaled, biased],
    "feed-forward": [
      spec.norm_first && "The norm comes before each sublayer: x + f(norm(x)) in place of norm(x + f(x)). So the vector itself may grow from layer to layer.",
      spec.final_norm && "One more norm follows the last layer.",
      spec.norm === "rms" && "Each norm is an RMS norm, which rescales a vector and does not subtract its mean.",
      ACTIVATIONS[spec.activation] && `The activation is ${ACTIVATIONS[spec.activation]}, in place of ReLU.`,
      spec.gated && "The hidden layer is multiplied by a second projection, its gate.",
      !spec.bias && "The linear maps have no bias terms.",
    ],
    mask: [
      ...(spec.recurrent_decoder ? [] : [unscaled, biased]),
      spec.recurrent_decoder && "This decoder has no self-attention, and so no mask and no triangle. A recurrent unit takes its place.",
      !spec.embed_start_token && "The first step reads only its position, and no start token.",
    ],
    "cross-attention": [unscaled],
    softmax: [
      spec.scale_output && `The vector is divided by √${spec.width} before the linear map.`,
      steps[0].forced && "The first token is not chosen: it is given, and names the language to write.",
    ],
    search: [beam_size > 1 && "A finished sentence’s sum is divided by its length. The paper’s length penalty, with α = 0.6, is milder."],
  };
  return Object.fromEntries(Object.entries(notes).map(([id, sentences]) => [id, sentences.filter(Boolean)]));
}
