// Choosing, uploading and deleting a glossary and a memory.

import { confirmed } from "./confirm.js";
import { byId, counted, onChosenFiles } from "./dom.js";
import { explain } from "./messages.js";
import { languageName } from "./pickers.js";
import { fits } from "./resources.js";
import { Retry } from "./retry.js";

const UNITS = { glossary: ["term"], memory: ["sentence"] };
const KINDS = Object.keys(UNITS);

const size = (resource) => counted(resource.size, ...UNITS[resource.kind]);

export class ResourceDialog {
  #resources;
  #pickers;
  #retry;
  #onChange;
  #dialog = byId("resources");
  #listed = [];
  #lastWork;

  /** `onChange()` is called when the user has chosen another. */
  constructor(resources, pickers, keyForm, onChange) {
    this.#resources = resources;
    this.#pickers = pickers;
    this.#onChange = onChange;
    const asking = { ask: (error) => (this.#dialog.close(), keyForm.ask(error)) };
    this.#retry = new Retry(asking, (message) => this.#note(message));
    byId("open-resources").addEventListener("click", () => this.#open());
    byId("close-resources").addEventListener("click", () => this.#dialog.close());
    byId("resource-source").addEventListener("change", () => this.#draw());
    for (const kind of KINDS) {
      byId(kind).addEventListener("change", () => {
        this.#choose(
          kind,
          this.#offered(kind).find(({ id }) => id === byId(kind).value),
        );
      });
      byId(`delete-${kind}`).addEventListener("click", () => this.#delete(kind));
      onChosenFiles(byId(`upload-${kind}`), byId(`${kind}-file`), ([file]) =>
        this.#upload(kind, file),
      );
    }
  }

  /** The button names what is in use. */
  label() {
    const { source_lang, target_lang } = this.#pickers.fields;
    const names = KINDS.map((kind) => this.#resources.chosen(kind, source_lang, target_lang)?.name);
    const used = names.filter((name) => name !== undefined).join(", ");
    byId("open-resources").textContent = used ? `Using ${used}` : "Glossary and memory";
    byId("open-resources").classList.toggle("in-use", Boolean(used));
  }

  get #pair() {
    return [byId("resource-source").value, this.#pickers.fields.target_lang];
  }

  async #open() {
    const { source_lang, target_lang } = this.#pickers.fields;
    const sources = source_lang ? [source_lang] : this.#pickers.sourcesOf(target_lang);
    const chosen = KINDS.map((kind) => this.#resources.chosen(kind, source_lang, target_lang));
    const likely = [...chosen.map((each) => each?.source), this.#pickers.actualSource, "en"];
    const picker = byId("resource-source");
    picker.replaceChildren(...sources.map((code) => new Option(languageName(code), code)));
    picker.value = likely.find((code) => sources.includes(code)) ?? sources[0];
    byId("resource-target").textContent = languageName(target_lang);
    this.#draw();
    this.#dialog.showModal();
    await this.#attempt("", async (signal) => {
      this.#listed = await this.#resources.list(signal);
    });
  }

  /** The chosen one is there even if the service has it no longer, so that it can be put aside. */
  #offered(kind) {
    const listed = this.#listed.filter((each) => each.kind === kind && fits(each, ...this.#pair));
    const chosen = this.#resources.chosen(kind, ...this.#pair);
    return chosen && !listed.some(({ id }) => id === chosen.id) ? [...listed, chosen] : listed;
  }

  #draw() {
    for (const kind of KINDS) {
      const option = (each) => new Option(`${each.name} (${size(each)})`, each.id);
      byId(kind).replaceChildren(new Option("None", ""), ...this.#offered(kind).map(option));
      byId(kind).value = this.#resources.chosen(kind, ...this.#pair)?.id ?? "";
      byId(`delete-${kind}`).disabled = !byId(kind).value;
    }
  }

  #choose(kind, resource) {
    this.#resources.choose(kind, this.#pair[1], resource);
    this.#draw();
    this.#onChange();
  }

  #upload(kind, file) {
    return this.#attempt(`Reading ${file.name}…`, async (signal) => {
      const { resource, skipped } = await this.#resources.upload(kind, file, this.#pair, signal);
      this.#listed.push(resource);
      this.#choose(kind, resource);
      const reasons = Object.entries(skipped).map(([why, count]) => `${count} ${why}`);
      return `${file.name} has ${size(resource)}.${reasons.length ? ` Skipped: ${reasons.join(", ")}.` : ""}`;
    });
  }

  async #delete(kind) {
    const resource = this.#offered(kind).find(({ id }) => id === byId(kind).value);
    const consequence = `The service deletes this ${kind} and its ${size(resource)}, for all who use it.`;
    if (!(await confirmed(`Delete ${resource.name}?`, consequence, "Delete"))) return;
    await this.#attempt("", async (signal) => {
      await this.#resources.delete(resource, signal);
      this.#listed = this.#listed.filter(({ id }) => id !== resource.id);
      this.#choose(kind, null);
    });
  }

  /** One at a time, or a slow list would undo an upload. `work` may give a message. */
  #attempt(meanwhile, work) {
    const run = () => this.#run(meanwhile, work);
    return (this.#lastWork = Promise.resolve(this.#lastWork).then(run));
  }

  async #run(meanwhile, work) {
    this.#note(meanwhile);
    try {
      this.#note(await this.#retry.run(work));
    } catch (error) {
      this.#note(explain(error), true);
    }
    this.#draw();
  }

  #note(message = "", isError = false) {
    byId("resource-note").textContent = message;
    byId("resource-note").className = isError ? "notice error" : "notice plain";
  }
}
