// Choosing or dropping files. Each has a row, and becomes a job if the service can store one.

import { byId } from "./dom.js";
import { FileRow } from "./file-row.js";
import { Retry, untilAborted } from "./retry.js";
import { forgetJob, rememberJob, rememberedJobs } from "./storage.js";

const POLL_PAUSE = 500; // milliseconds
const POLLS_PER_PAUSE = 4; // with more jobs than this, each is polled less often

export function onFiles(extensions, handle) {
  const [input, button] = [byId("file"), byId("choose-file")];
  button.title = extensions.join(" ");
  // A phone's picker would disable the files whose extension it does not know, such as .po.
  if (!matchMedia("(pointer: coarse)").matches) input.accept = extensions.join(",");
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    if (files.length) handle(files);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop" && event.dataTransfer.files.length) handle([...event.dataTransfer.files]);
    });
  }
}

export class Files {
  #api;
  #keyForm;
  #sizeLimit;
  #lastUpload = Promise.resolve();
  #unsent = 0;
  #unsaved = new Set(); // rows whose translation only this page has
  #polling = 0;

  constructor(api, keyForm, sizeLimit) {
    this.#api = api;
    this.#keyForm = keyForm;
    this.#sizeLimit = sizeLimit;
    addEventListener("beforeunload", (event) => {
      if (this.#unsent || this.#unsaved.size) event.preventDefault();
    });
    for (const id of rememberedJobs()) this.#start(new FileRow(), () => id);
  }

  add(files, fields) {
    const rows = files.map((file) => {
      const row = new FileRow({ filename: file.name, ...fields });
      this.#start(row, (send, signal) => {
        return this.#inTurn(() => this.#upload(row, file, fields, send, signal), signal);
      });
      return row;
    });
    rows[0].scrollIntoView();
  }

  /** Takes a row through its life. `getId(send, signal)` gives the id of its job, if any. */
  async #start(row, getId) {
    const retry = new Retry(this.#keyForm, (...pause) => row.showPause(...pause));
    const removal = new AbortController();
    const send = (request) => retry.run(request, removal.signal);
    const id = Promise.resolve(getId(send, removal.signal));
    const showError = (error) => removal.signal.aborted || row.showError(error.message);
    row.onRemove(() => {
      removal.abort();
      this.#remove(row, id, retry).catch((error) => row.showError(error.message));
    });
    try {
      if (!(await id)) return;
      const download = async () => this.#api.download(`jobs/${await id}/result`);
      row.onDownload(() => send(download), showError);
      await this.#follow(row, await id, send);
    } catch (error) {
      // A remembered job may have been deleted since, or belong to another key.
      if (error.code === "unknown_job" && !row.hasName) row.remove();
      else showError(error);
    }
  }

  /** Uploads go one at a time, so that the jobs are in the order of the rows. */
  #inTurn(upload, signal) {
    this.#unsent++;
    const id = untilAborted(this.#lastUpload, signal).then(upload);
    this.#lastUpload = Promise.allSettled([this.#lastUpload, id]).then(() => this.#unsent--);
    return id;
  }

  async #upload(row, file, fields, send, signal) {
    if (file.size > this.#sizeLimit) {
      const [size, limit] = [file.size, this.#sizeLimit].map((n) => n.toLocaleString("en"));
      throw new Error(`The file has ${size} bytes, and the limit is ${limit}.`);
    }
    // Read first: `fetch` fails in the same way for an unreadable file as for a stopped service.
    const content = await file.arrayBuffer().catch(() => {
      throw new Error("This cannot be read. If it is a folder, choose the files in it.");
    });
    const form = new FormData();
    form.set("file", new Blob([content]), file.name);
    for (const [field, value] of Object.entries(fields)) form.set(field, value);
    try {
      const job = await send(() => this.#api.post("jobs", form));
      rememberJob(job);
      return job.job_id;
    } catch (error) {
      if (error.code !== "jobs_unsafe") throw error;
    }
    await this.#translateWithoutJob(row, form, send, signal);
    return null;
  }

  async #translateWithoutJob(row, form, send, signal) {
    form.set("stream", "true");
    const onProgress = (counts) => row.show({ status: "running", ...counts });
    const request = () => this.#api.stream("translate/file", form, onProgress, signal);
    const { content, warnings } = await send(request);
    const blob = new Blob([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))]);
    this.#unsaved.add(row);
    row.onDownload(async () => {
      this.#unsaved.delete(row);
      return blob;
    });
    row.show({ status: "done", warnings });
  }

  async #follow(row, id, send) {
    this.#polling++;
    try {
      for (;;) {
        const job = await send(() => this.#api.get(`jobs/${id}`));
        row.show(job);
        if (job.expires) return rememberJob(job); // it has ended
        const pause = POLL_PAUSE * Math.ceil(this.#polling / POLLS_PER_PAUSE);
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    } finally {
      this.#polling--;
    }
  }

  /** The row stays until the service has deleted the job. An upload under way ends first. */
  async #remove(row, futureId, retry) {
    row.showRemoving();
    const id = await futureId.catch(() => null);
    try {
      if (id) await retry.run(() => this.#api.delete(`jobs/${id}`));
    } catch (error) {
      if (error.code !== "unknown_job") throw error;
    }
    forgetJob(id);
    this.#unsaved.delete(row);
    row.remove();
  }
}
