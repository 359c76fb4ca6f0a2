// Asks for the API key, and checks it at once.

import { byId } from "./dom.js";

const WRONG_KEY = "That key is wrong: it is not one of this service's.";

export class KeyForm {
  #api;
  #onChange;
  #waiting = [];

  /** `onChange()` is called when a key is asked for, and when one is taken. */
  constructor(api, onChange = () => {}) {
    this.#api = api;
    this.#onChange = onChange;
    byId("key-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
  }

  /** Resolves once there is a key. `error` is the refusal that called for one. */
  ask(error) {
    if (byId("key-form").hidden) this.#show(error);
    byId("key-form").scrollIntoView({ block: "nearest" }); // on a phone, new rows push it away
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #show(error) {
    const isWrong = error?.code === "invalid_key";
    this.#api.keyRequired = true; // keys may have been turned on since the page loaded
    byId("key-form").hidden = false;
    this.#onChange();
    byId("key-error").textContent = isWrong ? WRONG_KEY : "";
    byId("key").ariaInvalid = String(isWrong);
    byId("key").focus();
    byId("key").select();
  }

  async #submit() {
    this.#api.useKey(byId("key").value.trim());
    byId("key-error").textContent = "";
    try {
      await this.#api.get("status"); // it needs a key, and costs no quota
    } catch (error) {
      if (error.needsKey) return this.#show(error); // the next request will report any other
    }
    byId("key-form").hidden = true;
    byId("key").value = "";
    this.#onChange();
    byId("source").focus();
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
