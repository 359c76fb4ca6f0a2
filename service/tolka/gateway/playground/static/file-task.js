// What happens to one file: it is translated, reviewed, downloaded with its corrections, deleted.

import { confirmed } from "./confirm.js";
import { Corrections } from "./corrections.js";
import { counted, saveAs } from "./dom.js";
import { FileRow } from "./file-row.js";
import { Job, randomKey } from "./jobs.js";
import { explain } from "./messages.js";
import { Retry } from "./retry.js";
import { ReviewTable } from "./review-table.js";
import { summarise } from "./review-view.js";
import { Review } from "./review.js";

const GONE = ["unknown_glossary", "unknown_memory"];
const INCOMPLETE =
  "Not downloaded yet: a correction lacks some code or a placeholder, and is marked below. " +
  "Mend it, or download again to take it as it is.";

export class FileTask {
  #filename;
  #fields;
  #page;
  #retry;
  #job;
  #removal = new AbortController();
  #upload = Promise.resolve();
  #original = null; // a reload loses it
  #result = null;
  #review = null;
  #table = null;
  #work = 0; // what only this page can finish
  #isOnlyCopy = false;

  /** `page` is {api, keyForm, editor, onRemoved}. */
  constructor(page) {
    this.#page = page;
    this.#retry = new Retry(page.keyForm, (...pause) => this.row.showPause(...pause));
    this.row = new FileRow({
      retry: () => this.#retry.now(),
      review: () => this.#attempt(() => this.#toggleReview()),
      download: () => this.#attempt(() => this.#download()),
      uncorrected: () => saveAs(this.#result.file, this.row.translatedName),
      original: (file) => this.#attempt(() => this.#takeOriginal(file)),
      adopt: () => this.#adopt(),
      remove: () => this.#attempt(() => this.#remove()),
    });
  }

  get wouldLoseWork() {
    return this.#work > 0 || this.#isOnlyCopy;
  }

  /** `inTurn(upload, signal)` runs the upload when its turn comes. */
  send(file, fields, inTurn) {
    [this.#filename, this.#fields] = [file.name, fields];
    this.row.show({ filename: file.name, ...fields, status: "sending" });
    this.#job = this.#newJob();
    const upload = async () => {
      this.#original = await copyOf(file, file.name);
      await this.#job.upload(this.#original, fields, (job) => this.#showJob(job));
    };
    this.#upload = this.#working(() => inTurn(upload, this.#removal.signal));
    this.#follow();
  }

  /** For a job that an earlier visit made. */
  resume(id) {
    this.#job = this.#newJob(id);
    this.#follow();
  }

  #newJob(id) {
    return new Job(this.#page.api, this.#retry, this.#removal.signal, id);
  }

  async #follow() {
    try {
      await this.#upload;
      this.#isOnlyCopy = !this.#job.id;
      await this.#job.follow((job) => this.#showJob(job));
    } catch (error) {
      this.#isOnlyCopy = false;
      // A remembered job may have been deleted since, or belong to another key.
      if (error.code === "unknown_job" && !this.#filename) this.#leave();
      else if (!this.#removal.signal.aborted) this.row.showFailure(explain(error));
      return;
    }
    await this.#attempt(() => this.#load());
  }

  #showJob(job) {
    const { filename, source_lang, target_lang } = job;
    this.#filename ??= filename;
    this.#fields ??= { ...(source_lang !== "auto" && { source_lang }), target_lang };
    this.row.show(job);
  }

  /** A failure is shown, and leaves the buttons for another try. */
  async #attempt(action) {
    this.row.showError("");
    try {
      await action();
    } catch (error) {
      if (error.name !== "AbortError") this.row.showError(explain(error));
    }
  }

  async #load() {
    const result = this.#result ?? (await this.#job.result());
    if (this.#result) return;
    this.#result = result;
    if (result.sentences) {
      const id = this.#job.id ?? randomKey();
      const corrections = Corrections.ofFile(this.#filename, this.#fields.target_lang, id);
      this.#review = new Review(result, corrections, { ...this.#fields });
      for (const type of ["change", "written"]) {
        this.#review.addEventListener(type, () => this.#showReview());
      }
      this.row.showWarnings(this.#review.otherWarnings);
      this.row.offerCorrections(new Set(this.#offered.map(({ source }) => source)).size);
      this.#showReview();
    }
    if (!result.sentences?.length) this.row.hideReviewButton();
  }

  /** A file of the same name may be an earlier version or another file: only the user knows. */
  get #offered() {
    return this.#review.lacking(this.#review.corrections.ofNamesakes);
  }

  #adopt() {
    for (const each of this.#offered) this.#review.corrections.set(each);
    this.#review.reload();
    this.row.offerCorrections(0);
  }

  #showReview() {
    const { sentences, corrected } = this.#review;
    const isDoubtful = sentences.some((each) => each.needsLook);
    this.row.showSummary(summarise(this.#review), isDoubtful);
    this.row.askForOriginal(corrected.length > 0 && !this.#original);
  }

  async #toggleReview(isOpen) {
    await this.#load();
    if (!this.#review?.sentences.length) return;
    this.#review.reload();
    this.#table ??= new ReviewTable(this.#review, this.#page.editor, "unsure");
    this.row.toggleReview(this.#table.node, isOpen);
  }

  async #takeOriginal(file) {
    this.#original = await copyOf(file, this.#filename);
    await this.#download();
  }

  async #download() {
    await this.row.whileDownloading(async () => {
      await this.#load();
      this.#review?.reload();
      if (!this.#review?.corrected.length) return this.#save(this.#result);
      if (!this.#original) return this.row.chooseOriginal();
      const known = this.#incomplete();
      const result = await this.#working(() => this.#writeCorrections());
      if (this.#incomplete().every((each) => known.includes(each))) return this.#save(result);
      this.row.showError(INCOMPLETE);
      await this.#toggleReview(true);
    });
  }

  #incomplete() {
    const isIncomplete = ({ code }) => code === "correction_incomplete";
    return this.#review.corrected.filter((each) => each.currentWarnings.some(isIncomplete));
  }

  #save({ file }) {
    saveAs(file, this.row.translatedName);
    this.#isOnlyCopy = false;
  }

  async #writeCorrections() {
    try {
      return await this.#review.write((corrections) => this.#translateAgain(corrections));
    } catch (error) {
      const { glossary_id, memory_id, ...others } = this.#fields;
      if (GONE.includes(error.code) && (glossary_id || memory_id)) {
        this.#fields = others; // what they gave is in the reviewed sentences
        return this.#writeCorrections();
      }
      if (error.code === "other_source" || error.code === "bad_document") this.#original = null;
      this.#showReview();
      throw error;
    }
  }

  /** As a job of its own, since a long file may not fit a request's deadline. */
  async #translateAgain(corrections) {
    const job = this.#newJob();
    const fields = { ...this.#fields, corrections: JSON.stringify(corrections) };
    const onProgress = (progress) => this.row.showWriting(progress);
    try {
      onProgress({});
      await job.upload(this.#original, fields, onProgress);
      await job.follow(onProgress);
      return await job.result();
    } finally {
      await job.delete().finally(() => this.row.showWriting(null));
    }
  }

  async #working(work) {
    this.#work++;
    try {
      return await work();
    } finally {
      this.#work--;
    }
  }

  /** The row stays until the service has deleted the job. An upload under way ends first. */
  async #remove() {
    if (!this.row.hasFailed) {
      const count = this.#review?.corrected.length;
      const corrections = count ? `, with your ${counted(count, "correction")}` : "";
      const consequence = `Its translation is deleted for good${corrections}.`;
      if (!(await confirmed(`Delete ${this.#filename ?? "this file"}?`, consequence, "Delete")))
        return;
    }
    this.#removal.abort();
    this.row.showRemoving();
    await this.#upload.catch(() => {});
    await this.#job.delete();
    this.#review?.corrections.clear();
    this.#leave();
  }

  #leave() {
    this.row.remove();
    this.#page.onRemoved(this);
  }
}

/** `fetch` fails alike for an unreadable file and a stopped service, and a file may change later. */
async function copyOf(file, name) {
  const content = await file.arrayBuffer().catch(() => {
    throw new Error("This cannot be read. If it is a folder, choose the files in it.");
  });
  return new File([content], name);
}
