// Ties the page together: what is typed is translated after a pause, and streams in.

import { Api } from "./api.js";
import { Attention } from "./attention.js";
import { byId, copyOnClick, warningItems } from "./dom.js";
import { watchDownloads } from "./downloads.js";
import { Files, onFiles } from "./files.js";
import { KeyForm } from "./key-form.js";
import { Pickers } from "./pickers.js";
import { Retry } from "./retry.js";
import { Review } from "./review.js";

const TYPING_PAUSE = 300; // milliseconds
const LONG_TEXT = 400; // characters; longer text gets a smaller font
const MOST_ALIGNED = 10_000;
const NOTHING_YET = "Translate some text to see which words the decoder attends to.";
const NO_ATTENTION = "The model gave no attention for this text.";
const EXAMPLES = [
  "Yesterday the old cat drank the milk that we had bought.",
  "Please send the ½ page report to Łukasz at lukasz@example.org before 5 May. 🙂",
  "The model first reads the whole sentence. Then it writes the translation word by word.",
];

const api = new Api();
const keyForm = new KeyForm(api);
const retry = new Retry(keyForm, showProblem);
const attention = new Attention();
const review = new Review(api, showAttention);
const [source, target] = [byId("source"), byId("target")];
let pickers;
let typing;
let examplesShown = 0;
let underWay = new AbortController();

/** Those that a text and a file have in common. */
function options() {
  const [context, formality] = [byId("context").value.trim(), byId("formality").value];
  const wishes = { ...(context && { context }), ...(formality && { formality }) };
  return { ...pickers.fields, ...(!byId("wishes").hidden && wishes) };
}

function fields() {
  const format = byId("format").value;
  return {
    text: source.value,
    ...options(),
    ...(format !== "text" && { format }),
  };
}

/** Stops the translation under way, which also frees the service of it. */
function invalidate() {
  clearTimeout(typing);
  underWay.abort();
  attention.suspend();
  review.suspend();
  byId("mirror").textContent = source.value;
  showCurl("translate", fields());
  document.body.classList.toggle("long", source.value.length > LONG_TEXT);
  byId("copy-translation").disabled = true;
  target.classList.add("stale");
  target.ariaBusy = String(Boolean(source.value.trim()));
}

async function translate() {
  invalidate();
  const { signal } = (underWay = new AbortController());
  const request = fields();
  byId("status").textContent = "";
  showWarnings([]);
  if (!request.text.trim()) {
    showProblem("");
    clear();
    return pickers.showDetected(null);
  }
  try {
    await retry.run(() => send(request, signal), signal);
  } catch (error) {
    if (!signal.aborted) showProblem(error.message);
  }
}

/** One attempt at a translation. */
async function send(request, signal) {
  const alignment = !request.format && request.text.length <= MOST_ALIGNED;
  const body = { ...request, alignment, sentences: !request.format, stream: true };
  const started = performance.now();
  const onDelta = ({ text }) => {
    if (target.classList.contains("stale")) target.replaceChildren();
    target.classList.remove("stale");
    target.append(text);
  };
  target.ariaBusy = "true";
  try {
    const { translations, usage } = await api.stream("translate", body, onDelta, signal);
    signal.throwIfAborted();
    show(request, translations[0]);
    const milliseconds = Math.round(performance.now() - started);
    const facts = [translations[0].models.join(" → "), `${usage.target_tokens} tokens`];
    byId("status").textContent = [...facts, `${milliseconds} ms`].filter(Boolean).join(" · ");
  } catch (error) {
    if (!signal.aborted) clear(); // half a translation could pass for the whole
    throw error;
  }
}

function clear() {
  target.replaceChildren();
  target.ariaBusy = "false";
  attention.clear(NOTHING_YET);
}

function show(request, translation) {
  target.lang = translation.target_lang;
  pickers.showDetected(translation.source_lang);
  showWarnings(translation.warnings);
  review.show(request, translation);
  target.classList.remove("stale");
  target.ariaBusy = "false";
  byId("copy-translation").disabled = !target.textContent.trim();
}

function showAttention(sourceText, aligned, { alignment, models }) {
  if (alignment?.length === 0 && models.length) attention.clear(NO_ATTENTION);
  else if (aligned) attention.show(sourceText, aligned);
  else attention.clear(`Shown for plain text of up to ${MOST_ALIGNED.toLocaleString()} characters.`);
}

function showCurl(path, body) {
  byId("curl").textContent = api.curl(path, body);
  byId("curl-job").hidden = path !== "jobs";
}

function showWarnings(warnings) {
  byId("warnings").replaceChildren(warningItems(warnings));
}

/** `seconds` is the time until the next attempt, if there will be one. */
function showProblem(message, seconds) {
  const error = byId("error");
  const isIdle = pickers && !source.value.trim(); // a pause may outlast the text that met it
  byId("problem").hidden = !message || isIdle;
  if (error.textContent !== message) error.textContent = message; // or it is read aloud again
  byId("countdown").textContent = seconds ? `Trying again in ${seconds} s.` : "";
}

function listen() {
  for (const field of [source, byId("context")]) {
    field.addEventListener("input", () => {
      invalidate();
      typing = setTimeout(translate, source.value ? TYPING_PAUSE : 0);
    });
  }
  source.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) translate();
  });
  byId("format").addEventListener("change", translate);
  byId("formality").addEventListener("change", translate);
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
  copyOnClick(byId("copy-translation"), target);
  copyOnClick(byId("copy-curl"), byId("curl"));
}

byId("retry").addEventListener("click", () => {
  retry.now();
  if (pickers) translate();
});
try {
  const load = () => Promise.all([api.get("languages"), api.get("frontend/settings")]);
  const [languages, settings] = await retry.run(load);
  pickers = new Pickers(languages, settings.language.target.code, translate);
  api.keyRequired = settings.keyRequired;
  byId("curl-key").hidden = !settings.keyRequired;
  byId("wishes").hidden = !settings.hasChatModels;
  byId("example").hidden = !pickers.serves("en");
  listen();
  const hasFileUnderWay = () => Boolean(byId("files").querySelector("progress:not([hidden])"));
  watchDownloads(api, () => target.ariaBusy === "true" || hasFileUnderWay());
  const files = new Files(api, keyForm, settings.fileSizeLimit);
  onFiles(settings.supportedFilesFormat, (chosen) => {
    files.add(chosen, options());
    showCurl("jobs", { file: chosen[0], ...options() });
  });
  if (settings.keyRequired && !api.hasKey) keyForm.ask();
  translate(); // whatever was typed while the page loaded
} catch (error) {
  showProblem(error.message);
  byId("retry").addEventListener("click", () => location.reload());
}
