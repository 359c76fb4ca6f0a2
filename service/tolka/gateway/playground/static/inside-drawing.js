// The small pictures that the stages share: tokens, vectors, bars and matrices.

import { element } from "./dom.js";

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const indexOfMax = (numbers) => numbers.indexOf(Math.max(...numbers));
export const signed = (number, decimals = 1) => number.toFixed(decimals).replace("-", "−");
export const word = (token) => token.replace(/^[▁Ġ](?=\S)/, "");
export const quoted = (token) => (token === "▁" ? "“▁” (a space)" : `“${word(token)}”`);
export const hint = (...text) => element("p", { className: "hint" }, ...text);
export const finding = (...text) => element("p", { className: "finding" }, ...text);
export const strong = (text) => element("strong", {}, text);
export const cell = (...content) => element("td", {}, ...content);

export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed(share < 0.0995 || (share > 0.99 && share < 1) ? 1 : 0)}%`;
}

export function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** With a faint sign for the space before it. */
export function token(spelling) {
  const space = spelling === word(spelling) ? "" : element("i", { ariaHidden: "true" }, spelling[0]);
  return element("bdi", { className: "token" }, space, word(spelling));
}

export function withWeight(node, weight) {
  node.style.setProperty("--weight", weight);
  return node;
}

/** For a number from -1 to 1. */
function colour(number) {
  const strength = Math.round(100 * Math.min(Math.abs(number), 1));
  return `color-mix(in srgb, var(${number < 0 ? "--negative" : "--accent"}) ${strength}%, var(--page))`;
}

/** A vector as a row of colours. `full` is the size that gets the strongest. */
export function strip(numbers, full = (2 * Math.hypot(...numbers)) / Math.sqrt(numbers.length) || 1) {
  const title = numbers.map((number) => signed(number, 2)).join("  ");
  const node = element("span", { className: "strip", role: "img", title });
  const edge = (index) => `${(100 * index) / numbers.length}%`;
  const stops = numbers.map((number, index) => `${colour(number / full)} ${edge(index)} ${edge(index + 1)}`);
  node.style.background = `linear-gradient(to right, ${stops})`;
  return node;
}

export function bar(share) {
  return element("span", { className: "bar" }, withWeight(element("span"), share), element("b", {}, percent(share)));
}

export function scrolling(label, content) {
  return element("div", { className: "scrolling", tabIndex: 0, role: "group", ariaLabel: label }, content);
}

/** Each row is its heading and then its cells' contents. The row at `chosen` is marked. */
export function table(label, headings, rows, chosen) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  const row = ([name, ...cells], index) =>
    element("tr", { className: index === chosen ? "chosen" : "" }, element("th", { scope: "row" }, name), ...cells.map((each) => cell(each)));
  const parts = [element("thead", {}, head), element("tbody", {}, ...rows.map(row))];
  return scrolling(label, element("table", { className: "rows" }, ...parts));
}

/** A labelled row of radio buttons. */
export function picker(label, choices) {
  const title = element("span", { className: "label" }, label);
  return element("div", { className: "picker", role: "radiogroup", ariaLabel: label }, title, ...choices);
}

export const SHADES = "The colour follows the weight’s square root, so that small weights show.";

/** Attention weights. A click chooses a row. With `masked`, the cells above the diagonal are hatched. */
export function matrix({ label, weights, queries, keys, masked, chosen, onChoose }) {
  const heading = (spelling, scope) => element("th", { scope }, element("span", {}, word(spelling)));
  const row = (shares, query) => {
    const cells = shares.map((share, key) => {
      const isMasked = masked && key > query;
      const title = `${word(queries[query])} → ${word(keys[key])}: ${isMasked ? "masked" : percent(share)}`;
      return withWeight(element("td", { title, className: isMasked ? "masked" : "" }), Math.sqrt(share));
    });
    const properties = { className: query === chosen ? "chosen" : "", onclick: () => onChoose(query) };
    return element("tr", properties, heading(queries[query], "row"), ...cells);
  };
  const head = element("thead", {}, element("tr", {}, cell(), ...keys.map((key) => heading(key, "col"))));
  const node = element("table", { className: "matrix" }, head, element("tbody", {}, ...weights.map(row)));
  node.style.setProperty("--columns", keys.length);
  return scrolling(label, node);
}
