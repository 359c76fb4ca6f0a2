// Sends a request again until the service takes it: after a pause, or once there is a key.

const LONGEST_PAUSE = 8; // seconds, when the service has not said how long to wait

/** Waits for `promise`, or throws as soon as `signal` is aborted. */
export function untilAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal.reason);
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

  /** `report(message, seconds)` is called each second of a pause, and with "" when all is well. */
  constructor(keyForm, report) {
    this.#keyForm = keyForm;
    this.#report = report;
  }

  /** All calls share the pause, so a new keystroke does not cut Retry-After short. */
  async run(send, signal) {
    for (;;) {
      await untilAborted(this.#pause, signal);
      try {
        const result = await send();
        this.#recover();
        return result;
      } catch (error) {
        if (signal?.aborted) throw error;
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

  /** Ends the pause, for a user who will not wait. */
  now() {
    this.#resume();
  }

  #recover() {
    this.#failures = 0;
    this.#report("");
  }

  #wait({ message, retryAfter }) {
    const seconds = retryAfter || Math.min(2 ** this.#failures++, LONGEST_PAUSE);
    const end = Date.now() + 1000 * seconds;
    return new Promise((resolve) => {
      let timer;
      this.#resume = () => resolve(clearTimeout(timer));
      const tick = () => {
        const left = end - Date.now();
        if (left <= 0) return resolve();
        this.#report(message, Math.ceil(left / 1000));
        timer = setTimeout(tick, Math.min(left, 1000));
      };
      tick();
    });
  }
}
