// Ties the page together: what is typed is translated after a pause, and streams in.

import { Api, ApiError } from "./api.js";
import { Attention } from "./attention.js";
import { byId, copyOnClick, element } from "./dom.js";
import { onFile, translateFile } from "./files.js";
import { Pickers } from "./pickers.js";
import { Review } from "./review.js";

const TYPING_PAUSE = 300; // milliseconds
const LONG_TEXT = 400; // characters; longer text gets a smaller font
const MOST_ALIGNED = 10_000;
const NOTHING_YET = "Translate some text to see which words the decoder attends to.";
const EXAMPLES = [
  "Yesterday the old cat drank the milk that we had bought.",
  "Please send the ½ page report to Łukasz at lukasz@example.org before 5 May. 🙂",
  "The model first reads the whole sentence. Then it writes the translation word by word.",
];

const api = new Api();
const attention = new Attention();
const review = new Review(api, showAttention);
const [source, target] = [byId("source"), byId("target")];
let pickers;
let typing;
let examplesShown = 0;
let textJob = new AbortController();
let fileJob = new AbortController();
let retry = translate; // what to do again once there is a key

function fields() {
  const format = byId("format").value;
  return {
    text: source.value,
    ...pickers.fields,
    ...(format !== "text" && { format }),
  };
}

/** Stops the translation under way, which also frees the service of it. */
function invalidate() {
  clearTimeout(typing);
  textJob.abort();
  attention.suspend();
  review.suspend();
  byId("mirror").textContent = source.value;
  byId("curl").textContent = api.curl("translate", fields());
  document.body.classList.toggle("long", source.value.length > LONG_TEXT);
  target.classList.add("stale");
  target.ariaBusy = String(Boolean(source.value.trim()));
}

async function translate() {
  invalidate();
  const { signal } = (textJob = new AbortController());
  const request = fields();
  byId("status").textContent = "";
  showNotices([]);
  if (!request.text.trim()) {
    target.replaceChildren();
    attention.clear(NOTHING_YET);
    return pickers.showDetected(null);
  }

  const alignment = !request.format && request.text.length <= MOST_ALIGNED;
  const started = performance.now();
  const onDelta = ({ text }) => {
    if (target.classList.contains("stale")) target.replaceChildren();
    target.classList.remove("stale");
    target.append(text);
  };
  try {
    const body = { ...request, alignment, sentences: !request.format, stream: true };
    const { translations, usage } = await api.stream("translate", body, onDelta, signal);
    if (signal.aborted) return;
    show(request, translations[0]);
    const milliseconds = Math.round(performance.now() - started);
    const facts = [translations[0].models.join(" → "), `${usage.target_tokens} tokens`];
    byId("status").textContent = [...facts, `${milliseconds} ms`].filter(Boolean).join(" · ");
  } catch (error) {
    if (signal.aborted) return;
    target.replaceChildren(); // half a translation could pass for the whole
    attention.clear(NOTHING_YET);
    fail(error, translate);
  }
  target.classList.remove("stale");
  target.ariaBusy = "false";
}

function show(request, translation) {
  target.lang = translation.target_lang;
  pickers.showDetected(translation.source_lang);
  showNotices(translation.warnings);
  review.show(request, translation);
}

function showAttention(sourceText, aligned) {
  if (aligned) attention.show(sourceText, aligned);
  else attention.clear(`Shown for plain text of up to ${MOST_ALIGNED.toLocaleString()} characters.`);
}

async function upload(file) {
  fileJob.abort();
  const { signal } = (fileJob = new AbortController());
  const request = { file, ...pickers.fields };
  byId("curl").textContent = api.curl("translate/file", request);
  showNotices([]);
  try {
    showNotices(await translateFile(api, request, signal));
  } catch (error) {
    if (!signal.aborted) fail(error, () => upload(file));
  }
}

function showNotices(warnings, error = "") {
  const items = document.createDocumentFragment();
  for (const { where, message } of warnings) {
    const place = where ? [element("strong", {}, where), " "] : [];
    items.append(element("li", { className: "notice" }, ...place, message));
  }
  byId("warnings").replaceChildren(items);
  byId("error").textContent = error;
}

function fail(error, again) {
  if (error.code === "missing_key" || error.code === "invalid_key") {
    retry = again;
    askForKey();
  }
  if (error.code === "missing_key") return;
  const isTold = error instanceof ApiError;
  showNotices([], isTold ? error.message : `The service cannot be reached: ${error.message}`);
}

function askForKey() {
  const wasHidden = byId("key-form").hidden;
  byId("key-form").hidden = false;
  if (wasHidden) byId("key").focus();
}

function listen() {
  source.addEventListener("input", () => {
    invalidate();
    typing = setTimeout(translate, source.value ? TYPING_PAUSE : 0);
  });
  source.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) translate();
  });
  byId("format").addEventListener("change", translate);
  byId("swap").addEventListener("click", () => {
    if (target.ariaBusy !== "true" && target.textContent) source.value = target.textContent;
    pickers.swap();
    translate();
  });
  byId("example").addEventListener("click", () => {
    source.value = EXAMPLES[examplesShown++ % EXAMPLES.length];
    pickers.expect("en");
    translate();
  });
  byId("key-form").addEventListener("submit", (event) => {
    event.preventDefault();
    api.useKey(byId("key").value.trim());
    byId("key-form").hidden = true;
    source.focus();
    retry();
  });
  onFile(upload);
  copyOnClick(byId("copy-translation"), target);
  copyOnClick(byId("copy-curl"), byId("curl"));
}

try {
  const [languages, settings] = await Promise.all([
    api.get("languages"),
    api.get("frontend/settings"),
  ]);
  pickers = new Pickers(languages, settings.language.target.code, translate);
  byId("example").hidden = !pickers.serves("en");
  listen();
  if (settings.keyRequired && !api.hasKey) askForKey();
  translate(); // whatever was typed while the page loaded
} catch (error) {
  fail(error);
}
