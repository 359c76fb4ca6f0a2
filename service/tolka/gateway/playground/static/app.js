// Ties the page together: what is typed is translated after a pause, and streams in.

import { Api } from "./api.js";
import { byId, copyOnClick } from "./dom.js";
import { watchDownloads } from "./downloads.js";
import { Files, onFiles } from "./files.js";
import { offerFormat } from "./format-offer.js";
import { KeyForm } from "./key-form.js";
import { explain } from "./messages.js";
import { Pickers } from "./pickers.js";
import { ResourceDialog } from "./resource-dialog.js";
import { Resources } from "./resources.js";
import { MOST_ALIGNED, ResultPane } from "./result-pane.js";
import { Retry } from "./retry.js";
import { SentenceEditor } from "./sentence-editor.js";
import { signOut } from "./sign-out.js";
import { choices, drafts } from "./storage.js";

const TYPING_PAUSE = 300; // milliseconds
const LONG_TEXT = 400; // characters; longer text gets a smaller font
const EXAMPLES = [
  "Yesterday the old cat drank the milk that we had bought.",
  "Please send the ½ page report to Łukasz at lukasz@example.org before 5 May. 🙂",
  "The model first reads the whole sentence. Then it writes the translation word by word.",
];

const api = new Api();
const keyForm = new KeyForm(api, showKey);
const retry = new Retry(keyForm, (message, seconds) => showProblem(message, seconds, !seconds));
const resources = new Resources(api, showRequest, showProblem);
const editor = new SentenceEditor(api, keyForm, resources);
const result = new ResultPane(editor, translateWhole, showError);
const source = byId("source");
let pickers;
let resourceDialog;
let typing;
let examplesShown = 0;
let underWay = new AbortController();

/** Those that a text and a file have in common. */
function options() {
  const [context, formality] = [byId("context").value.trim(), byId("formality").value];
  const wishes = { ...(context && { context }), ...(formality && { formality }) };
  const languages = pickers.fields;
  return { ...languages, ...resources.fields(languages), ...(!byId("wishes").hidden && wishes) };
}

function fields() {
  const format = byId("format").value;
  return { text: source.value, ...options(), ...(format !== "text" && { format }) };
}

/** Stops the translation under way, which also frees the service of it. */
function invalidate() {
  clearTimeout(typing);
  underWay.abort();
  result.suspend(Boolean(source.value.trim()));
  byId("mirror").textContent = source.value;
  document.body.classList.toggle("long", source.value.length > LONG_TEXT);
  drafts.set("text", source.value);
  offerFormat(source.value);
  showRequest();
}

async function translate() {
  invalidate();
  const { signal } = (underWay = new AbortController());
  const request = fields();
  byId("status").textContent = "";
  if (!request.text.trim()) {
    showProblem("");
    result.clear();
    return pickers.showDetected(null);
  }
  try {
    await retry.run((attempt, onAnswer) => send(request, attempt, onAnswer), signal);
  } catch (error) {
    if (!signal.aborted) showError(error);
  }
}

/** One attempt at a translation. */
async function send(request, signal, onAnswer) {
  const alignment = !request.format && request.text.length <= MOST_ALIGNED;
  const body = { ...request, alignment, sentences: true, stream: true };
  const started = performance.now();
  const onDelta = ({ text }) => {
    onAnswer();
    result.append(text);
  };
  result.suspend(true);
  try {
    const { translations, usage } = await api.stream("translate", body, onDelta, signal);
    signal.throwIfAborted();
    const [translation] = translations;
    pickers.showDetected(translation.source_lang);
    result.show(request, translation);
    const milliseconds = Math.round(performance.now() - started);
    const facts = [translation.models.join(" → "), `${usage.target_tokens} tokens`];
    byId("status").textContent = [...facts, `${milliseconds} ms`].filter(Boolean).join(" · ");
  } catch (error) {
    if (!signal.aborted) result.clear(); // half a translation could pass for the whole
    throw error;
  }
}

async function translateWhole(request, signal) {
  const post = (attempt) =>
    api.post("translate", { ...request, sentences: true }, { signal: attempt });
  return (await retry.run(post, signal)).translations[0];
}

function showRequest() {
  resourceDialog.label();
  showCurl("translate", fields());
}

function showCurl(path, body) {
  byId("curl").textContent = api.curl(path, body);
  byId("curl-job").hidden = path !== "jobs";
}

function showKey() {
  byId("curl-key").hidden = !api.keyRequired;
  byId("sign-out").hidden = !api.hasKey || !byId("key-form").hidden;
  if (pickers) showRequest();
}

function showError(error) {
  showProblem(explain(error));
}

/** `seconds` is the time until the next attempt, if there will be one. */
function showProblem(message, seconds, isWaiting = false) {
  const error = byId("error");
  const isStale = seconds && pickers && !source.value.trim(); // a pause may outlast its text
  byId("problem").hidden = !message || Boolean(isStale);
  byId("problem").classList.toggle("waiting", isWaiting);
  if (error.textContent !== message) error.textContent = message; // or it is read aloud again
  byId("countdown").textContent = seconds ? `Trying again in ${seconds} s.` : "";
}

function onChoice() {
  choices.set("text", { ...pickers.fields, format: byId("format").value });
  translate();
}

function restore() {
  const chosen = choices.get("text");
  if (chosen) {
    pickers.restore(chosen);
    byId("format").value = chosen.format;
  }
  source.value ||= drafts.get("text") ?? "";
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
  byId("format").addEventListener("change", onChoice);
  byId("formality").addEventListener("change", translate);
  byId("swap").addEventListener("click", () => {
    source.value = result.text || source.value;
    pickers.swap();
    onChoice();
  });
  byId("example").addEventListener("click", () => {
    source.value = EXAMPLES[examplesShown++ % EXAMPLES.length];
    pickers.expect("en");
    translate();
  });
  byId("sign-out").addEventListener("click", () => signOut(api, result));
  copyOnClick(byId("copy-curl"), byId("curl"));
}

byId("retry").addEventListener("click", () => {
  retry.now();
  if (pickers) translate();
});
try {
  const paths = ["languages", "frontend/settings"];
  const load = (signal) => Promise.all(paths.map((path) => api.get(path, signal)));
  const [languages, settings] = await retry.run(load);
  pickers = new Pickers(languages, settings.language.target.code, onChoice);
  resourceDialog = new ResourceDialog(resources, pickers, keyForm, translate);
  api.keyRequired = settings.keyRequired;
  byId("wishes").hidden = !settings.hasChatModels;
  byId("example").hidden = !pickers.serves("en");
  restore();
  listen();
  showKey();
  const hasFileUnderWay = () => Boolean(byId("files").querySelector("progress:not([hidden])"));
  watchDownloads(api, () => result.isBusy || hasFileUnderWay());
  const files = new Files({ api, keyForm, editor }, settings);
  onFiles(settings.supportedFilesFormat, (chosen) => {
    files.add(chosen, options());
    showCurl("jobs", { file: chosen[0], ...options() });
  });
  if (settings.keyRequired && !api.hasKey) keyForm.ask();
  translate(); // whatever was typed while the page loaded
} catch (error) {
  showError(error);
  byId("retry").addEventListener("click", () => location.reload());
}
