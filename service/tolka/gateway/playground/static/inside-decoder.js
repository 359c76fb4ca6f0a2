// The decoder's stages. `step` is the index of the token that is being written.

import { element } from "./dom.js";
import { SHADES, bar, finding, hint, indexOfMax, matrix, percent, picker, quoted, signed, strong, sum, table, token, word } from "./inside-drawing.js";
import { headName } from "./inside-heads.js";

const MEAN = -1; // in place of a head

/** The step that writes its first letters. The space before it may be a token of its own. */
export function secondWord({ target_tokens, steps }) {
  const starts = [...target_tokens.keys()].filter((at) => /^[▁Ġ]/.test(target_tokens[at]) && !steps[at].forced);
  const start = starts[1] ?? 1;
  return Math.min(start + /^[▁Ġ]$/.test(target_tokens[start]), target_tokens.length - 1);
}

export const stepPicker = (report, selection) =>
  picker("The step that writes", selection.radios("step", report.target_tokens.map(token)));

const inputsOf = ({ start_token, target_tokens }) => [start_token, ...target_tokens.slice(0, -1)];

function meanRow(attention, query) {
  const rows = attention.flat().map((weights) => weights[query]);
  return rows[0].map((_, key) => sum(rows.map((row) => row[key])) / rows.length);
}

/** A choice of head, and its matrix. */
function attentionView(report, selection, key, attention, options) {
  const heads = attention.flat();
  const mean = heads[0].map((_, query) => meanRow(attention, query));
  const choices = [new Option("the mean of all layers and heads", MEAN), ...heads.map((_, head) => new Option(headName(head, report.spec), head))];
  const select = element("select", { onchange: () => selection.set({ [key]: Number(select.value) }) }, ...choices);
  const draw = ({ step, [key]: head }) => [
    matrix({ ...options, weights: heads[head] ?? mean, chosen: step, onChoose: (step) => selection.set({ step }) }),
  ];
  return [element("label", { className: "showing" }, "Showing ", select), selection.view(["step", key], draw)];
}

export function mask(report, selection) {
  const { decoder_attention, target_tokens, spec } = report;
  if (!decoder_attention) {
    return [
      finding(
        `Each layer keeps one state of ${spec.width} numbers. At each step, a learned gate f mixes the old state c with the new input x: ` +
          "c ← f c + (1 − f) W x. The past reaches a step only through that state, so it cannot see ahead, and a step costs the same however long the sentence is.",
      ),
    ];
  }
  const inputs = inputsOf(report);
  const describe = ({ step }) => {
    const seen = inputs.slice(0, step + 1).map(word);
    return [
      finding(
        `Step ${step + 1} writes ${quoted(target_tokens[step])}. It sees ${seen.length} of the ${inputs.length} inputs: `,
        strong(seen.join(" ")),
        `. ${quoted(inputs[0])} serves as the start token.`,
        step + 1 < inputs.length ? ` The next input is ${quoted(target_tokens[step])} itself, so without the mask it could copy its answer.` : "",
      ),
    ];
  };
  const queries = inputs.map((input, step) => `${word(input)} → ${word(target_tokens[step])}`);
  const options = { label: "The decoder’s self-attention", queries, keys: inputs, masked: true };
  return [
    stepPicker(report, selection),
    selection.view(["step"], describe),
    ...attentionView(report, selection, "maskHead", decoder_attention, options),
    hint("A row is a step: the token that it reads → the token that it writes. A column is an input that it may look at. Hatched cells are masked. " + SHADES),
  ];
}

export function crossAttention(report, selection) {
  const options = { label: "Cross-attention", queries: report.target_tokens, keys: report.source_tokens };
  return [
    stepPicker(report, selection),
    selection.view(["step"], ({ step }) => [finding(...whereItLooked(report, step))]),
    ...attentionView(report, selection, "crossHead", report.cross_attention, options),
    hint("A row is the step that writes this token, and a column is a token of the source. Where the two languages order their words differently, the path leaves the diagonal. " + SHADES),
  ];
}

function whereItLooked({ cross_attention, source_tokens, target_tokens, text_span: [start, end], spec }, step) {
  const mean = meanRow(cross_attention, step);
  const own = mean.slice(start, end);
  if (!own.length) return ["The source has no tokens of its own to look at."];
  const most = start + indexOfMax(own);
  const byHead = cross_attention.flat().map((weights) => weights[step][most]);
  const head = indexOfMax(byHead);
  return [
    `To write ${quoted(target_tokens[step])}, the decoder looked more at `,
    strong(quoted(source_tokens[most])),
    ` than at any other part of the sentence: ${percent(mean[most])} in the mean of all heads, and ${percent(byHead[head])} in ${headName(head, spec)}. ` +
      `Heads often rest on ${start ? "the prompt and " : ""}the end token, which took ${percent(1 - sum(own))}.`,
  ];
}

export function softmax(report, selection) {
  const draw = ({ step }) => {
    const { candidates } = report.steps[step];
    const rank = candidates.findIndex((each) => each.token === report.target_tokens[step]);
    const looked = [...meanRow(report.cross_attention, step).entries()].sort((a, b) => b[1] - a[1]).slice(0, candidates.length);
    const likeliest = candidates.map((each) => [token(each.token), bar(each.probability)]);
    const sources = looked.map(([at, weight]) => [token(report.source_tokens[at]), bar(weight)]);
    return [
      finding(...whyChosen(report, step, rank)),
      finding(...whereItLooked(report, step)),
      element(
        "div",
        { className: "halves even" },
        table("The likeliest tokens", ["Candidate", "Probability"], likeliest, rank),
        table("What the step looked at", ["Source token", "Cross-attention, mean"], sources),
      ),
    ];
  };
  return [stepPicker(report, selection), selection.view(["step"], draw)];
}

function whyChosen({ steps, target_tokens, search, beam_size }, step, rank) {
  const { candidates, forced } = steps[step];
  const name = quoted(target_tokens[step]);
  if (forced) return [strong(`${name} was given to the decoder, whatever its own candidates.`)];
  const before = target_tokens.slice(0, step).join("").replace(/[▁Ġ]/g, " ").trim();
  const when = before ? `After “${before}”` : "At the start";
  const [chosen, rival] = [candidates[rank], candidates[rank ? 0 : 1]];
  const odds = `${percent(chosen.probability)}, against ${percent(rival.probability)} for ${quoted(rival.token)}.`;
  if (beam_size === 1) return [strong(`${when}, ${name} was the likeliest token: ${odds}`), " Greedy search always takes the likeliest."];
  const place = search[step].findIndex((branch) => branch.best);
  const kept =
    ` The beam search, below, ranked the sentence so far number ${place + 1} at this step, with a log-probability of ` +
    `${signed(search[step][place].log_probability, 2)}. It kept that beam, which ended with the best score.`;
  return [strong(`${when}, ${name} was ${rank ? "not " : ""}the likeliest token: ${odds}`), kept];
}
