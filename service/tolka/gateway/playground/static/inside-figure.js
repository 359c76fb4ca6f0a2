// Figure 1 of the paper, as links to the stages. The stage that is being read is marked.

import { byId, element } from "./dom.js";
import { hint, svg } from "./inside-drawing.js";

const [ENCODER, DECODER] = [72, 198]; // the middle of each column
const WIDTH = 92;

// The column, the top, the stage, the colour, and the lines of the label.
const BOXES = [
  [ENCODER, 436, "embedding", "embedding", "Input", "Embedding"],
  [ENCODER, 394, "positions", "position", "+ Positional", "Encoding"],
  [ENCODER, 334, "self-attention", "attention", "Multi-Head", "Attention"],
  [ENCODER, 310, "feed-forward", "norm", "Add & Norm"],
  [ENCODER, 268, "feed-forward", "forward", "Feed Forward"],
  [ENCODER, 244, "feed-forward", "norm", "Add & Norm"],
  [DECODER, 436, "mask", "embedding", "Output", "Embedding"],
  [DECODER, 394, "positions", "position", "+ Positional", "Encoding"],
  [DECODER, 334, "mask", "attention", "Masked Multi-", "Head Attention"],
  [DECODER, 310, "feed-forward", "norm", "Add & Norm"],
  [DECODER, 246, "cross-attention", "attention", "Multi-Head", "Attention"],
  [DECODER, 222, "feed-forward", "norm", "Add & Norm"],
  [DECODER, 180, "feed-forward", "forward", "Feed Forward"],
  [DECODER, 156, "feed-forward", "norm", "Add & Norm"],
  [DECODER, 112, "softmax", "linear", "Linear"],
  [DECODER, 80, "softmax", "softmax", "Softmax"],
  [DECODER, 34, "search", "position", "Probabilities,", "and the search"],
];
const WIRES = [
  `M${ENCODER} 480 V224 H135 V290 H${DECODER - 24} V279`, // on to cross-attention
  `M${DECODER} 480 V66`,
  ...[[376, 319], [298, 253]].map(([from, to]) => `M${ENCODER} ${from} h-54 V${to} h8`), // residuals
  ...[[376, 319], [298, 231], [210, 165]].map(([from, to]) => `M${DECODER} ${from} h54 V${to} h-8`),
];

export function drawFigure(spec, notes) {
  const differs = (stage, kind) => {
    if (kind === "embedding" && stage === "mask") return !spec.scale_embeddings || !spec.embed_start_token;
    if (kind === "norm") return spec.norm_first || spec.norm === "rms";
    if (kind === "forward") return spec.gated || spec.activation !== "relu" || !spec.bias;
    return kind !== "softmax" && notes[stage].length > 0;
  };
  const box = ([x, y, stage, kind, ...lines]) =>
    svg(
      "a",
      { href: `#${stage}`, class: kind, "aria-label": lines.join(" ") },
      svg("rect", { x: x - WIDTH / 2, y, width: WIDTH, height: 5 + 14 * lines.length, rx: 5 }),
      ...lines.map((line, at) => svg("text", { x, y: y + 13.5 + 14 * at }, line)),
      ...(differs(stage, kind) ? mark(x + WIDTH / 2 - 1, y + 1) : []),
    );
  const stack = (x, y) => svg("rect", { class: "stack", x, y, width: 118, height: 384 - y, rx: 10 });
  const text = (x, y, content) => svg("text", { x, y, class: "caption" }, content);
  const picture = svg(
    "svg",
    { viewBox: "4 28 262 482" },
    stack(10, 236),
    stack(142, 148),
    ...WIRES.map((d) => svg("path", { d })),
    ...BOXES.map(box),
    text(48, 216, `Encoder, ${spec.encoder_layers}×`),
    text(104, 162, `Decoder, ${spec.decoder_layers}×`),
    text(ENCODER, 493, "Inputs"),
    text(DECODER, 493, "Outputs"),
    text(DECODER, 506, "(shifted right)"),
  );
  const legend = hint("Read it upwards, and choose a box. Those with ≠ differ in this model.");
  byId("figure").replaceChildren(element("h2", {}, "The paper’s figure 1"), picture, legend);
  markCurrent();
}

const mark = (x, y) => [svg("circle", { cx: x, cy: y, r: 6 }), svg("text", { x, y: y + 3.5, class: "mark" }, "≠")];

function markCurrent() {
  const stages = [...document.querySelectorAll(".stage")];
  const { id } = stages.findLast((stage) => stage.getBoundingClientRect().top < innerHeight / 3) ?? stages[0];
  const target = `#${id === "one-head" ? "self-attention" : id}`;
  for (const link of byId("figure").querySelectorAll("a")) link.ariaCurrent = String(link.getAttribute("href") === target);
}

addEventListener("scroll", markCurrent, { passive: true });
