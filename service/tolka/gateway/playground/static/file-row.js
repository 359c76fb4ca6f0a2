// One file on the page: its name, progress, warnings and buttons, and the place for its review.

import { byId, counted, onChosenFiles, warningItems } from "./dom.js";
import { languageName } from "./pickers.js";

const MOST_UNFOLDED = 3; // warnings
const TIME = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export class FileRow {
  translatedName = "";
  hasFailed = false;
  #node = byId("file-row").content.firstElementChild.cloneNode(true);
  #isRemoving = false;

  /** It is hidden until it has something to show. `actions` are named as its buttons' classes. */
  constructor({ original, ...actions }) {
    for (const [name, action] of Object.entries(actions)) {
      // The second half of a double click may land on the next row.
      this.#part(name).addEventListener("click", (event) => {
        if (name !== "remove" || event.detail < 2) action();
      });
    }
    onChosenFiles(this.#part("choose"), this.#node.querySelector("input"), ([file]) =>
      original(file),
    );
    byId("files").append(this.#node);
  }

  /** `job` is the reply to GET /jobs/{id}, or those of its fields that are known. */
  show(job) {
    if (this.#isRemoving) return;
    const { status, expires } = job;
    this.#name(job);
    const states = { sending: "Sending", queued: "Queued", running: counts(job) || "Reading" };
    this.#showProgress(states[status], job);
    this.#part("review").hidden = this.#part("download").hidden = status !== "done";
    if (status !== "done") return;
    const until = expires ? TIME.format(new Date(expires)) : "you leave this page";
    this.#part("expiry").textContent = `· kept until ${until}`;
  }

  /** `job` is the one that writes the corrections, or null once that has ended. */
  showWriting(job) {
    if (!this.#isRemoving) this.#showProgress(job && "Writing your corrections", job ?? {});
  }

  showSummary(summary, isDoubtful) {
    this.#part("summary").textContent = summary;
    this.#part("summary").classList.toggle("doubtful", isDoubtful);
  }

  /** The file has no translation, and will have none. */
  showFailure(message) {
    this.hasFailed = true;
    this.#showProgress(null, {});
    this.showError(message);
  }

  showError(message) {
    this.#part("error").textContent = message;
    if (message) this.#node.hidden = false;
  }

  showPause(message, seconds) {
    this.#part("pause").hidden = !message;
    this.#part("why").textContent = seconds ? `${message} Trying again in ${seconds} s.` : message;
    if (message) this.#node.hidden = false;
  }

  showWarnings(warnings) {
    const details = this.#part("warnings");
    details.hidden = !warnings.length;
    details.open = warnings.length <= MOST_UNFOLDED;
    details.querySelector("summary").textContent =
      `${counted(warnings.length, "warning")} about the file`;
    details.querySelector("ul").replaceChildren(warningItems(warnings));
  }

  showRemoving() {
    this.#showProgress("Deleting", {});
    this.#isRemoving = this.#part("review").hidden = this.#part("download").hidden = true;
    this.#part("panel").hidden = true;
  }

  hideReviewButton() {
    this.#part("review").hidden = true;
  }

  toggleReview(table, isOpen = this.#part("panel").hidden) {
    this.#part("panel").replaceChildren(table);
    this.#part("panel").hidden = !isOpen;
    this.#part("review").ariaExpanded = String(isOpen);
    if (isOpen) this.#node.scrollIntoView({ block: "start" });
  }

  offerCorrections(count) {
    this.#part("offer").hidden = !count;
    this.#part("offered").textContent =
      `You corrected ${counted(count, "sentence")} of this file in another file of the same name.`;
  }

  askForOriginal(isNeeded) {
    this.#part("missing").hidden = !isNeeded;
  }

  chooseOriginal() {
    this.#part("choose").click();
  }

  /** Ignores a click while the last one is at work. */
  async whileDownloading(work) {
    const button = this.#part("download");
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    await work().finally(() => (button.ariaBusy = "false"));
  }

  scrollIntoView() {
    this.#node.scrollIntoView({ block: "center" });
  }

  remove() {
    if (this.#node.contains(document.activeElement)) {
      const neighbour = this.#node.nextElementSibling ?? this.#node.previousElementSibling;
      (neighbour?.querySelector(".remove") ?? byId("choose-file")).focus();
    }
    this.#node.remove();
  }

  #showProgress(state, { done, total }) {
    const bar = this.#part("progress");
    this.#part("state").textContent = state ?? "";
    bar.hidden = !state;
    this.#part("summary").hidden = Boolean(state);
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  }

  #name({ filename, target_lang }) {
    if (this.translatedName) return;
    this.#node.hidden = false;
    this.translatedName = filename.replace(/(\.[^.]*)?$/, `.${target_lang}$1`);
    this.#part("name").textContent = filename;
    this.#part("language").textContent = `into ${languageName(target_lang)}`;
    this.#part("progress").ariaLabel = `Progress of ${filename}`;
    this.#part("review").ariaLabel = `Review ${filename}`;
    this.#part("download").ariaLabel = `Download ${this.translatedName}`;
    this.#part("remove").ariaLabel = `Delete ${filename}`;
  }

  #part(name) {
    return this.#node.querySelector(`.${name}`);
  }
}

function counts({ done, total }) {
  return total && `${done.toLocaleString("en")} of ${total.toLocaleString("en")} sentences`;
}
