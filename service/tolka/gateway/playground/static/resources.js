// Glossaries and memories on the service, and which of them are chosen for each target language.
// Each is {kind, id, name, source, target, size}.

import { formOf } from "./api.js";
import { Items, choices } from "./storage.js";

const OWN_MEMORY = "My corrections";
const PATHS = { glossary: "v3/glossaries", memory: "memories" };
const UPLOADS = { ...PATHS, glossary: "glossaries" };

// A service without keys may refuse to list them, and then only these can be found again.
const made = new Items("localStorage", "tolka-resource-1");

const base = (code) => code.split("-")[0].toLowerCase();

/** Without a `source`, any will do. */
export const fits = (resource, source, target) =>
  base(resource.target) === base(target) && (!source || base(resource.source) === base(source));

function describe(kind, { name, source_lang, target_lang, entries, [`${kind}_id`]: id }) {
  return { kind, id, name, source: source_lang, target: target_lang, size: entries };
}

const describeMemory = (memory) => describe("memory", memory);

/** Once for each pair that it has terms for. */
const describeGlossary = ({ dictionaries, ...glossary }) =>
  dictionaries.map((each) =>
    describe("glossary", { ...glossary, ...each, entries: each.entry_count }),
  );

export class Resources {
  #api;
  #onChoice;

  /** `report(message)` shows a failure that has no place of its own any more. */
  constructor(api, onChoice, report) {
    this.#api = api;
    this.#onChoice = onChoice;
    this.report = report;
  }

  chosen(kind, source, target) {
    const resource = choices.get("resources")?.[`${kind} ${target}`];
    return resource && fits(resource, source, target) ? resource : null;
  }

  choose(kind, target, resource) {
    choices.set("resources", { ...choices.get("resources"), [`${kind} ${target}`]: resource });
    this.#onChoice();
  }

  /** For a request between these languages. */
  fields({ source_lang, target_lang }) {
    const chosen = Object.keys(PATHS).map((kind) => this.chosen(kind, source_lang, target_lang));
    return Object.fromEntries(chosen.filter(Boolean).map(({ kind, id }) => [`${kind}_id`, id]));
  }

  async list(signal) {
    try {
      const { memories } = await this.#api.get(PATHS.memory, signal);
      const { glossaries } = await this.#api.get(PATHS.glossary, signal);
      return [...glossaries.flatMap(describeGlossary), ...memories.map(describeMemory)];
    } catch (error) {
      if (error.code !== "listing_needs_key") throw error;
      return made.values;
    }
  }

  /** Gives the new one, and how many of the file's entries were skipped, by reason. */
  async upload(kind, file, pair, signal) {
    const reply = await this.#api.post(UPLOADS[kind], pairForm(pair, { file }), { signal });
    const resource = describe(kind, reply);
    made.set(resource.id, resource);
    return { resource, skipped: reply.skipped };
  }

  async delete({ kind, id }, signal) {
    await this.#api.delete(`${PATHS[kind]}/${id}`, signal).catch((error) => {
      if (error.status !== 404) throw error;
    });
    made.delete(id);
  }

  /** Adds {source, target} to the chosen memory, or else to the page's own. Gives its name. */
  async remember([source, target], entry, signal) {
    let memory = this.chosen("memory", source, target);
    memory ??= await this.#ownMemory([source, target], signal);
    const path = `${PATHS.memory}/${memory.id}/entries`;
    try {
      memory = describeMemory(await this.#api.post(path, { entries: [entry] }, { signal }));
    } catch (error) {
      if (error.code === "unknown_memory") made.delete(memory.id);
      throw error;
    }
    if (made.get(memory.id)) made.set(memory.id, memory);
    this.choose("memory", target, memory);
    return memory.name;
  }

  async #ownMemory(pair, signal) {
    const isOwn = (each) =>
      each.kind === "memory" && each.name === OWN_MEMORY && fits(each, ...pair);
    const found = (await this.list(signal)).find(isOwn);
    if (found) return found;
    const form = pairForm(pair, { name: OWN_MEMORY });
    const memory = describeMemory(await this.#api.post(PATHS.memory, form, { signal }));
    made.set(memory.id, memory);
    return memory;
  }
}

const pairForm = ([source_lang, target_lang], fields) =>
  formOf({ source_lang, target_lang, ...fields });
