// Choosing or dropping files. Each becomes a job, with a row of its own.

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
  #polling = 0;

  constructor(api, keyForm, sizeLimit) {
    this.#api = api;
    this.#keyForm = keyForm;
    this.#sizeLimit = sizeLimit;
    addEventListener("beforeunload", (event) => this.#unsent && event.preventDefault());
    for (const id of rememberedJobs()) this.#start(new FileRow(), () => id);
  }

  add(files, fields) {
    const rows = files.map((file) => {
      const row = new FileRow({ filename: file.name, ...fields });
      this.#start(row, (send, signal) => {
        return this.#inTurn(() => this.#upload(file, fields, send), signal);
      });
      return row;
    });
    rows[0].scrollIntoView();
  }

  /** Takes a row through its life. `getId(send, signal)` gives the id of its job. */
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
    const download = async () => this.#api.download(`jobs/${await id}/result`);
    row.onDownload(() => send(download), showError);
    try {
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

  async #upload(file, fields, send) {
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
    const job = await send(() => this.#api.post("jobs", form));
    rememberJob(job);
    return job.job_id;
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
    row.remove();
  }
}
