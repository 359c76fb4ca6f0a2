// The page /inside: sends a sentence to be inspected, and shows the stages of the reply.

import { Api } from "./api.js";
import { byId } from "./dom.js";
import { showStages } from "./inside-stages.js";
import { KeyForm } from "./key-form.js";
import { Pickers, languageName } from "./pickers.js";
import { Retry } from "./retry.js";

const EXAMPLE = "The animal did not cross the street because it was tired";

const api = new Api();
const retry = new Retry(new KeyForm(api), showProblem);
let pickers;
let code;
let isRunning = false;
let isAskedAgain = false; // while it was running

function fields() {
  const [text, model] = [byId("source").value.trim(), byId("model").value];
  const beam_size = Number(byId("beams").value);
  return { text, ...pickers.fields, ...(model && { model }), beam_size, vectors: true };
}

/** One request at a time, since the service finishes an inspection that it has begun. */
async function run() {
  isAskedAgain = isRunning;
  if (isRunning || !fields().text) return;
  isRunning = true;
  byId("tour").ariaBusy = "true";
  byId("translation").textContent = "";
  byId("facts").textContent = "Running the model. The first sentence also has to load it.";
  let sent;
  try {
    show(await retry.run(() => api.post("inspect", (sent = fields()))));
  } catch (error) {
    if (error.code === "too_many_beams") {
      byId("beams").selectedOptions[0].remove();
      isAskedAgain = true;
    }
    byId("tour").hidden = true;
    byId("facts").textContent = "";
    showProblem(error.message);
  }
  isRunning = false;
  byId("tour").ariaBusy = "false";
  if (isAskedAgain && JSON.stringify(fields()) !== JSON.stringify(sent)) run();
  else offerModels();
}

function show(report) {
  const { model, source_lang, target_lang, spec, translation, truncated } = report;
  byId("translation").textContent = translation;
  byId("translation").lang = target_lang;
  byId("facts").textContent =
    `${truncated ? "The translation was cut off at the length limit. " : ""}` +
    `${report.target_tokens.includes("<unk>") ? "The translation has a gap where the model wrote <unk>, for characters that its vocabulary lacks. " : ""}` +
    `Every number below is from ${model}, ${languageName(source_lang)} to ${languageName(target_lang)}: ` +
    `${spec.encoder_layers} + ${spec.decoder_layers} layers, ${spec.heads} heads, vectors of ${spec.width}.`;
  byId("tour").hidden = false;
  showStages(report, code);
}

/** Those that need no download. */
async function offerModels() {
  const { models = [] } = await api.get("models").catch(() => ({}));
  const names = models.filter(({ state }) => ["loaded", "downloaded"].includes(state)).map(({ name }) => name);
  const picker = byId("model");
  const option = (name) => new Option(name, name, false, name === picker.value);
  picker.replaceChildren(new Option("The pair’s usual model", ""), ...names.map(option));
  picker.hidden = names.length < 2;
}

/** `seconds` is the time until the next attempt, if there will be one. */
function showProblem(message, seconds) {
  byId("problem").hidden = !message;
  if (byId("error").textContent !== message) byId("error").textContent = message;
  byId("countdown").textContent = seconds ? `Trying again in ${seconds} s.` : "";
  byId("retry").hidden = !seconds;
}

byId("retry").addEventListener("click", () => retry.now());
byId("sentence").addEventListener("submit", (event) => {
  event.preventDefault();
  if (pickers) run();
});
byId("source").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  byId("sentence").requestSubmit();
});
try {
  const paths = ["languages", "frontend/settings", "playground/inside-code.json"];
  const [languages, settings, excerpts] = await retry.run(() => Promise.all(paths.map((path) => api.get(path))));
  code = excerpts;
  pickers = new Pickers(languages, settings.language.target.code, run);
  for (const id of ["beams", "model"]) byId(id).addEventListener("change", run);
  if (!byId("source").value && pickers.serves("en")) {
    byId("source").value = EXAMPLE;
    byId("source-lang").value = "en";
    pickers.expect("en");
  }
  run();
} catch (error) {
  showProblem(error.message);
}
