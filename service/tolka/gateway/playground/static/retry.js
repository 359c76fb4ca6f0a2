// Sends a request again until the service takes it: after a pause, or once there is a key.
// One that gets no answer is reported but not given up, since a slow model looks the same.

import { explain } from "./messages.js";

const LONGEST_PAUSE = 8; // seconds, when the service has not said how long to wait
const PATIENCE = 15; // seconds
const NO_ANSWER = `The service has not answered for ${PATIENCE} seconds. Still waiting.`;
const RESTART = Symbol();

/** Waits for `promise`, or throws as soon as `signal` is aborted. */
export function untilAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    Promise.resolve(promise)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}

export class Retry {
  #keyForm;
  #report;
  #pause = null;
  #failures = 0;
  #resume = () => {};
  #silent = new Set(); // the attempts that were reported, as their AbortControllers

  /**
   * `report(message, seconds)` is called each second of a pause, without `seconds` if there is
   * no answer, and with "" when all is well.
   */
  constructor(keyForm, report) {
    this.#keyForm = keyForm;
    this.#report = report;
  }

  /**
   * `send(signal, onAnswer)` makes one attempt, and calls `onAnswer` for each part of a stream.
   * All calls share the pause, so a new keystroke does not cut Retry-After short.
   */
  async run(send, signal) {
    for (;;) {
      await untilAborted(this.#pause, signal);
      try {
        const result = await this.#attempt(send, signal);
        this.#recover();
        return result;
      } catch (error) {
        signal?.throwIfAborted();
        if (error === RESTART) continue;
        if (error.isTemporary) {
          this.#pause ??= this.#wait(error).finally(() => (this.#pause = null));
          continue;
        }
        this.#recover();
        if (!error.needsKey) throw error;
        await untilAborted(this.#keyForm.ask(error), signal);
      }
    }
  }

  /** Ends the pause and gives up on a silent attempt, for a user who will not wait. */
  now() {
    this.#resume();
    for (const attempt of this.#silent) attempt.abort(RESTART);
  }

  async #attempt(send, outer) {
    const attempt = new AbortController();
    const signal = AbortSignal.any(outer ? [outer, attempt.signal] : [attempt.signal]);
    let timer;
    const stopWatching = () => {
      clearTimeout(timer);
      if (this.#silent.delete(attempt)) this.#report("");
    };
    const watch = () => {
      stopWatching();
      timer = setTimeout(() => {
        this.#silent.add(attempt);
        this.#report(NO_ANSWER);
      }, 1000 * PATIENCE);
    };
    watch();
    try {
      return await untilAborted(send(signal, watch), signal);
    } finally {
      stopWatching();
    }
  }

  #recover() {
    this.#failures = 0;
    this.#report("");
  }

  #wait(error) {
    const seconds = error.retryAfter || Math.min(2 ** this.#failures++, LONGEST_PAUSE);
    const end = Date.now() + 1000 * seconds;
    return new Promise((resolve) => {
      let timer;
      this.#resume = () => resolve(clearTimeout(timer));
      const tick = () => {
        const left = end - Date.now();
        if (left <= 0) return resolve();
        this.#report(explain(error), Math.ceil(left / 1000));
        timer = setTimeout(tick, Math.min(left, 1000));
      };
      tick();
    });
  }
}
