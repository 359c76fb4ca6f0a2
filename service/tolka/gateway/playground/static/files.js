// Choosing or dropping files, and the list of them.

import { byId, guardLeaving, onChosenFiles } from "./dom.js";
import { FileTask } from "./file-task.js";
import { untilAborted } from "./retry.js";
import { rememberedJobs } from "./storage.js";

export function onFiles(extensions, handle) {
  const [input, button] = [byId("file"), byId("choose-file")];
  button.title = extensions.join(" ");
  // A phone's picker would disable the files whose extension it does not know, such as .po.
  if (!matchMedia("(pointer: coarse)").matches) input.accept = extensions.join(",");
  onChosenFiles(button, input, handle);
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
  #page;
  #settings;
  #tasks = new Set();
  #lastUpload = Promise.resolve();

  /** `page` is {api, keyForm, editor}, and `settings` is the reply to /frontend/settings. */
  constructor(page, settings) {
    this.#page = { ...page, onRemoved: (task) => this.#tasks.delete(task) };
    this.#settings = settings;
    guardLeaving(() => [...this.#tasks].some((task) => task.wouldLoseWork));
    for (const id of rememberedJobs()) this.#newTask().resume(id);
  }

  add(files, fields) {
    const tasks = files.map((file) => {
      const task = this.#newTask();
      task.send(file, fields, async (upload, signal) => {
        this.#checkSize(file);
        await this.#inTurn(upload, signal);
      });
      return task;
    });
    tasks[0].row.scrollIntoView();
  }

  #newTask() {
    const task = new FileTask(this.#page);
    this.#tasks.add(task);
    return task;
  }

  /** Uploads go one at a time, so that the jobs are in the order of the rows. */
  #inTurn(upload, signal) {
    const done = untilAborted(this.#lastUpload, signal).then(upload);
    this.#lastUpload = Promise.allSettled([this.#lastUpload, done]);
    return done;
  }

  #checkSize({ name, size }) {
    const { supportedFilesFormat, documentFormats, fileSizeLimit, textFileSizeLimit } =
      this.#settings;
    const isOneOf = (extensions) => extensions.some((each) => name.toLowerCase().endsWith(each));
    const isText = isOneOf(supportedFilesFormat) && !isOneOf(documentFormats);
    const [kind, limit] = isText
      ? ["a text file", textFileSizeLimit]
      : ["a document", fileSizeLimit];
    if (size <= limit) return;
    const rounded = [size, limit].map((n) => `${Number((n / 2 ** 20).toFixed(1))} MB`);
    const isClear = rounded[0] !== rounded[1] && limit >= 2 ** 20;
    const [has, most] = isClear
      ? rounded
      : [size, limit].map((n) => `${n.toLocaleString("en")} bytes`);
    throw new Error(`This file has ${has}, and ${kind} may have ${most}. Split it into parts.`);
  }
}
