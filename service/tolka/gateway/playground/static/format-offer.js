// Notices markup under "Plain text", where its code would be translated, and offers its format.

import { byId } from "./dom.js";

const SAMPLE = 20_000; // characters

// The first that matches counts: Markdown may hold HTML.
const SIGNS = {
  xml: /^\s*<\?xml\b(?![^]*<html)/,
  html: /^\s*<(!doctype html|html|head|body)\b/i,
  markdown:
    /^(```|~~~)|^#{1,6} \S|^\|? ?:?-{3,}:? ?\||\[[^\][\n]+\]\([^()\s]+\)|\*\*\w[^*\n]*\*\*/m,
};
const ELEMENT = /<([a-z][\w:-]*)(\s[^<>]*)?>[^]{0,2000}?<\/\1>|<(br|hr|img)\b[^<>]*>/i;

function formatOf(text) {
  const sample = text.slice(0, SAMPLE);
  const format = Object.keys(SIGNS).find((name) => SIGNS[name].test(sample));
  return format ?? (ELEMENT.test(sample) ? "html" : null);
}

export function offerFormat(text) {
  const picker = byId("format");
  const format = picker.value === "text" && formatOf(text);
  byId("format-offer").hidden = !format;
  if (!format) return;
  const name = picker.querySelector(`[value=${format}]`).text;
  const message = `This looks like ${name}. As plain text, its code may be translated too.`;
  if (byId("format-reason").textContent !== message) byId("format-reason").textContent = message;
  byId("use-format").textContent = `Translate as ${name}`;
  byId("use-format").onclick = () => {
    picker.value = format;
    picker.focus();
    picker.dispatchEvent(new Event("change"));
  };
}
