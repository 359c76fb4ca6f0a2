// Leaves nothing of a key's user in the browser, but the ids of jobs, which need that key.

import { confirmed } from "./confirm.js";
import { countCorrections, forgetCorrections } from "./corrections.js";
import { byId, counted } from "./dom.js";
import { choices, drafts } from "./storage.js";

export async function signOut(api, result) {
  const count = countCorrections();
  const lost = count
    ? `the key, your text and ${counted(count, "correction")}`
    : "the key and your text";
  const consequence = `This browser forgets ${lost}. Files stay on the service until they expire.`;
  if (!(await confirmed("Sign out?", consequence, "Sign out"))) return;
  api.useKey("");
  result.clear();
  forgetCorrections();
  drafts.clear();
  choices.delete("resources");
  byId("source").value = byId("context").value = ""; // or a browser may fill them in again
  location.reload();
}
