// One file's way through the service: as a job, or in one request where no job can be stored.

import { formOf } from "./api.js";
import { forgetJob, rememberJob } from "./storage.js";

const POLL_PAUSE = 500; // milliseconds
const POLLS_PER_PAUSE = 4; // with more jobs than this, each is polled less often

let polling = 0;

/** `crypto.randomUUID` is missing over plain HTTP. */
export const randomKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

export class Job {
  #api;
  #retry;
  #streamed = null; // the result, if it is no job

  /** `signal` stops all but `delete`. */
  constructor(api, retry, signal, id = null) {
    this.#api = api;
    this.#retry = retry;
    this.signal = signal;
    this.id = id;
  }

  /** `onProgress` gets each description of the job, or those of its fields that are known. */
  async upload(file, fields, onProgress) {
    this.signal.throwIfAborted();
    const form = formOf({ file, ...fields, sentences: true });
    try {
      const job = await this.#create(form);
      rememberJob(job);
      this.id = job.job_id;
    } catch (error) {
      if (error.code !== "jobs_unsafe") throw error;
      await this.#translateAtOnce(form, onProgress);
    }
  }

  /** Once an attempt may have arrived, this outlasts `signal`: only its reply has the id to delete. */
  #create(form) {
    const headers = { "Idempotency-Key": randomKey() };
    const stop = new AbortController();
    let mayHaveArrived = false;
    this.signal.addEventListener("abort", () => mayHaveArrived || stop.abort());
    const post = (signal) => {
      const before = mayHaveArrived;
      mayHaveArrived = true;
      return this.#api.post("jobs", form, { headers, signal }).catch((error) => {
        if (error.code && error.code !== "unreachable") mayHaveArrived = before;
        if (this.signal.aborted && !mayHaveArrived) stop.abort();
        throw error;
      });
    };
    return this.#retry.run(post, stop.signal);
  }

  /** Waits until it has ended, and throws if it failed. */
  async follow(onProgress) {
    if (!this.id) return onProgress({ status: "done" });
    polling++;
    try {
      for (;;) {
        const job = await this.#send((signal) => this.#api.get(`jobs/${this.id}`, signal));
        onProgress(job);
        if (job.expires) rememberJob(job);
        if (job.error) throw Object.assign(new Error(), job.error);
        if (job.expires) return;
        const pause = POLL_PAUSE * Math.ceil(polling / POLLS_PER_PAUSE);
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    } finally {
      polling--;
    }
  }

  /** {file, warnings, sentences}. A job that did not ask for sentences has only the file. */
  async result() {
    if (this.#streamed) return this.#streamed;
    const blob = await this.#send((signal) => this.#api.download(`jobs/${this.id}/result`, signal));
    return blob.type === "application/json"
      ? decoded(JSON.parse(await blob.text()))
      : { file: blob };
  }

  async delete() {
    try {
      if (this.id) await this.#retry.run((signal) => this.#api.delete(`jobs/${this.id}`, signal));
    } catch (error) {
      if (error.code !== "unknown_job") throw error;
    }
    forgetJob(this.id);
  }

  async #translateAtOnce(form, onProgress) {
    form.set("stream", "true");
    const reply = await this.#send((signal, onAnswer) => {
      const onCounts = (counts) => {
        onAnswer();
        onProgress({ status: "running", ...counts });
      };
      return this.#api.stream("translate/file", form, onCounts, signal);
    });
    this.#streamed = decoded(reply);
  }

  #send(request) {
    return this.#retry.run(request, this.signal);
  }
}

function decoded({ content, ...rest }) {
  const text = atob(content);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return { ...rest, file: new Blob([bytes]) };
}
