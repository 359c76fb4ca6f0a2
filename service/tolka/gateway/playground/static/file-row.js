// One file on the page: its name, progress, warnings and buttons.

import { byId, warningItems } from "./dom.js";
import { languageName } from "./pickers.js";

const MOST_UNFOLDED = 3; // warnings

export class FileRow {
  #node = byId("file-row").content.firstElementChild.cloneNode(true);
  #translatedName = "";
  #isRemoving = false;

  /** Without a `file`, the row is hidden until its job is shown. */
  constructor(file) {
    this.#node.hidden = !file;
    if (file) {
      this.#name(file);
      this.#part("state").textContent = "Sending";
    }
    byId("files").append(this.#node);
  }

  get hasName() {
    return Boolean(this.#translatedName);
  }

  /** `fetchFile` gives the translation as a Blob. */
  onDownload(fetchFile, onError) {
    const button = this.#part("download");
    const save = (blob) => {
      const link = document.createElement("a");
      Object.assign(link, { href: URL.createObjectURL(blob), download: this.#translatedName });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    };
    button.addEventListener("click", async () => {
      if (button.ariaBusy === "true") return;
      button.ariaBusy = "true";
      await fetchFile().then(save, onError);
      button.ariaBusy = "false";
    });
  }

  onRemove(handle) {
    this.#part("remove").addEventListener("click", handle);
  }

  /** `job` is the reply to GET /jobs/{id}, or those of its fields that are known. */
  show(job) {
    if (this.#isRemoving) return;
    const { status, done = 0, total = 0, warnings = [], error } = job;
    this.#name(job);
    if (error) return this.showError(error.message);
    const counts = `${done.toLocaleString("en")} of ${total.toLocaleString("en")} sentences`;
    const states = { queued: "Queued", running: total ? counts : "Reading", done: "Done" };
    this.#part("state").textContent = states[status];
    if (total) this.#part("progress").value = done / total;
    this.#part("progress").hidden = status === "done";
    this.#part("download").hidden = status !== "done";
    this.#showWarnings(warnings);
  }

  showError(message) {
    this.#node.hidden = false;
    this.#part("progress").hidden = this.#part("download").hidden = true;
    this.#part("state").textContent = "";
    this.#part("error").textContent = message;
  }

  showPause(message, seconds) {
    this.#part("pause").textContent = message && `${message} Trying again in ${seconds} s.`;
    if (message) this.#node.hidden = false;
  }

  showRemoving() {
    this.#isRemoving = this.#part("download").hidden = true;
    this.#part("state").textContent = "Removing";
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

  #name({ filename, target_lang }) {
    if (this.hasName) return;
    this.#node.hidden = false;
    this.#translatedName = filename.replace(/(\.[^.]*)?$/, `.${target_lang}$1`);
    this.#part("name").textContent = filename;
    this.#part("language").textContent = `into ${languageName(target_lang)}`;
    this.#part("progress").ariaLabel = `Progress of ${filename}`;
    this.#part("download").ariaLabel = `Download ${this.#translatedName}`;
    this.#part("remove").ariaLabel = `Remove ${filename}`;
  }

  #showWarnings(warnings) {
    const [details, count] = [this.#part("warnings"), warnings.length];
    details.hidden = !count;
    details.open = count <= MOST_UNFOLDED;
    details.querySelector("summary").textContent =
      count === 1 ? "1 warning" : `${count.toLocaleString("en")} warnings`;
    details.querySelector("ul").replaceChildren(warningItems(warnings));
  }

  #part(name) {
    return this.#node.querySelector(`.${name}`);
  }
}
