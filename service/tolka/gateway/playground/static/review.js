// A translation's sentences with the user's corrections. It fires "change" when those change, and
// "written" when the service has said what it makes of them.

/** One of the API's sentences, which keeps the `text` and `warnings` that it came with. */
class Sentence {
  correction = null;
  occurrence; // from 1, among `twins`
  twins; // the sentences with this source, itself too
  around; // the sources before and after it
  written = null; // {correction, warnings}: what the service said when it last wrote this

  get current() {
    return this.correction ?? this.text;
  }

  get isCorrected() {
    return this.correction !== null;
  }

  get currentWarnings() {
    if (!this.isCorrected) return this.warnings;
    return this.written?.correction === this.correction ? this.written.warnings : [];
  }

  get needsLook() {
    return this.currentWarnings.length > 0;
  }
}

class OtherSourceError extends Error {
  code = "other_source";
}

export class Review extends EventTarget {
  #bySource;

  /** `fields` are those of the request, without its text. */
  constructor({ sentences, warnings }, corrections, fields) {
    super();
    this.corrections = corrections;
    this.fields = fields;
    this.sentences = sentences.map((each, index) => {
      const around = [index - 1, index + 1].map((n) => sentences[n]?.source ?? null);
      return Object.assign(new Sentence(), each, { around });
    });
    this.#bySource = Map.groupBy(this.sentences, ({ source }) => source);
    for (const twins of this.#bySource.values()) {
      twins.forEach((each, index) => Object.assign(each, { twins, occurrence: index + 1 }));
    }
    const moved = corrections.all.filter((each) => this.#placed(each) !== each);
    for (const each of moved) corrections.set({ ...each, text: null });
    for (const each of moved) corrections.set(this.#placed(each));
    this.otherWarnings = withoutThoseOf(sentences, warnings);
    this.reload();
  }

  get corrected() {
    return this.sentences.filter((each) => each.isCorrected);
  }

  /** Those of another text's corrections that are for sentences without one. */
  lacking(corrections) {
    const isLacking = ({ source, occurrence }) => {
      const twins = this.#bySource.get(source) ?? [];
      return twins.length >= (occurrence ?? 1) && !twins.some((each) => each.isCorrected);
    };
    return corrections.map((each) => this.#placed(each)).filter(isLacking);
  }

  /** A correction of one twin stays with its neighbours when others are added or removed. */
  #placed(correction) {
    const { source, occurrence, around } = correction;
    const twins = occurrence && this.#bySource.get(source);
    if (!twins) return correction;
    const likeness = (twin) => twin?.around.filter((text, n) => text === around[n]).length ?? 0;
    const counted = twins[occurrence - 1];
    const best = twins.reduce((a, b) => (likeness(b) > likeness(a) ? b : a), counted);
    return best === counted ? correction : { ...correction, occurrence: best.occurrence };
  }

  /** Reads the corrections again, which another tab may have changed. */
  reload(sentences = this.sentences) {
    const before = sentences.map(({ correction }) => correction);
    for (const each of sentences) {
      const { source, occurrence } = each;
      const text = this.corrections.get(source, occurrence) ?? this.corrections.get(source, null);
      each.correction = text === each.text ? null : text;
    }
    const hasChanged = sentences.some(({ correction }, index) => correction !== before[index]);
    if (hasChanged) this.dispatchEvent(new Event("change"));
  }

  /** `shared` is for all of its twins, and `own` overrules that for this one. Either may be null. */
  correct({ source, occurrence, around, twins, text }, { shared, own }) {
    this.corrections.set({ source, occurrence: null, text: shared });
    this.corrections.set({ source, occurrence, around, text: own === (shared ?? text) ? null : own });
    this.reload(twins);
  }

  /**
   * Has the service write the reviewed text into its markup or file, and returns that reply.
   * `send(corrections)` makes the request.
   *
   * A model may word a sentence differently the second time. Such sentences are then sent as
   * corrections too, and at last all are. That is not the first try, as the service guesses
   * where the tags and breaks of a correction go.
   */
  async write(send) {
    const all = this.sentences.map(({ source, occurrence, current, correction }) => {
      return { correction, fields: { source, occurrence, text: current } };
    });
    let given = all.filter(({ correction }) => correction !== null);
    for (let attempt = 1; ; attempt++) {
      const reply = await send(given.map(({ fields }) => fields));
      const written = reply.sentences;
      const isSame = ({ fields }, index) => fields.source === written[index].source;
      if (written.length !== all.length || !all.every(isSame)) throw new OtherSourceError();
      const isEdited = ({ correction }, index) => correction !== this.sentences[index].correction;
      if (all.some(isEdited)) return this.write(send); // the user went on meanwhile
      const sent = new Set(given);
      const changed = all.filter(
        (each, n) => !sent.has(each) && each.fields.text !== written[n].text,
      );
      if (changed.length) {
        given = attempt === 1 ? [...given, ...changed] : all;
        continue;
      }
      all.forEach(({ correction }, index) => {
        this.sentences[index].written = { correction, warnings: written[index].warnings };
      });
      this.dispatchEvent(new Event("written"));
      return reply;
    }
  }
}

/** The warnings that no sentence shows. One about the language stays, as no correction mends it. */
function withoutThoseOf(sentences, warnings) {
  const shown = sentences.flatMap((each) => each.warnings);
  const name = ({ code, where, message }) => (where ? JSON.stringify([where, message]) : code);
  const names = new Set(shown.map(name));
  names.delete("unsupported_language");
  return warnings.filter((each) => !names.has(name(each)));
}
