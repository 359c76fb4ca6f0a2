// The search as a tree: a row for each step, with its candidates from the best to the worst.

import { element } from "./dom.js";
import { finding, hint, percent, scrolling, signed, strong, svg, table, word } from "./inside-drawing.js";

const [LEFT, COLUMN, ROW] = [26, 80, 56];
const [WIDTH, HEIGHT] = [74, 32]; // of a node
const LONGEST_LABEL = 10;

export function search(report, selection) {
  const { beam_size, hypotheses } = report;
  if (beam_size === 1) {
    const [{ log_probability }] = hypotheses;
    return [
      finding(
        `This search was greedy, so there is no tree: it took the likeliest token at each step, for a sum of log-probabilities of ` +
          `${signed(log_probability, 2)}. Choose more beams at the top of the page to see one.`,
      ),
    ];
  }
  const row = ({ text, log_probability, length, score }) => [element("bdi", {}, text), signed(log_probability, 2), length, signed(score, 3)];
  const ended = table("The finished sentences", ["Finished sentence", "Sum", "Tokens", "Score"], hypotheses.map(row), 0);
  ended.classList.add("hypotheses");
  return [
    finding(
      strong("The green path is the translation. "),
      `Each row is a step, best first, and each number is the sum so far: nearer to 0 is likelier. The ${beam_size} solid boxes go on, ` +
        `and the dashed ones to their right are dropped (a wide tree scrolls sideways). A thick edge is a finished sentence: an end token counts if it is among the first ${beam_size}.`,
    ),
    scrolling("The tree of the search", tree(report.search, selection)),
    ended,
    hint("Every token lowers the sum, which would favour short sentences. So the score is the sum divided by the tokens, and the highest score wins."),
  ];
}

function tree(steps, selection) {
  const centre = (place) => LEFT + place * COLUMN + WIDTH / 2;
  const width = LEFT + COLUMN * Math.max(...steps.map((branches) => branches.length));
  const edges = steps.flatMap((branches, step) =>
    branches.flatMap(({ parent, fate, best }, place) => {
      if (parent === null) return [];
      const [from, to] = [(step - 1) * ROW + HEIGHT, step * ROW];
      const d = `M${centre(parent)} ${from} C${centre(parent)} ${to} ${centre(place)} ${from} ${centre(place)} ${to}`;
      return svg("path", { d, class: `${fate} ${best ? "best" : ""}` });
    }),
  );
  const rows = steps.map((branches, step) =>
    svg("g", { transform: `translate(0 ${step * ROW})` }, svg("text", { x: 10, y: 20, class: "number" }, step + 1), ...branches.map((_, place) => node(steps, step, place))),
  );
  selection.watch(["step"], ({ step }) => rows.forEach((row, at) => row.classList.toggle("chosen", at === step)));
  const picture = svg("svg", { class: "tree", viewBox: `0 -2 ${width} ${steps.length * ROW - 18}` }, ...edges, ...rows);
  picture.style.setProperty("--width", `${width}px`);
  return picture;
}

function textOf(steps, step, place) {
  const { parent, token } = steps[step][place];
  return (parent === null ? "" : textOf(steps, step - 1, parent)) + token.replace(/[▁Ġ]/g, " ");
}

function node(steps, step, place) {
  const { token, probability, log_probability, fate, best } = steps[step][place];
  const letters = [...word(token)];
  const label = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : word(token);
  return svg(
    "g",
    { class: `node ${fate} ${best ? "best" : ""}`, transform: `translate(${LEFT + place * COLUMN} 0)` },
    svg("title", {}, `${textOf(steps, step, place).trim()}: ${fate}. Its last token had ${percent(probability)}.`),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 6 }),
    svg("text", { x: WIDTH / 2, y: label === "▁" ? 9 : 14 }, label),
    svg("text", { x: WIDTH / 2, y: 27, class: "sum" }, signed(log_probability, 2)),
  );
}
