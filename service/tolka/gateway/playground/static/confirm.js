// Asks before something is deleted.

import { byId } from "./dom.js";

/** Resolves to whether the user chose `action`. */
export function confirmed(question, consequence, action) {
  const dialog = byId("confirm");
  byId("question").textContent = question;
  byId("consequence").textContent = consequence;
  byId("agree").textContent = action;
  for (const id of ["agree", "cancel"]) {
    // The second half of a double click may land on a button.
    byId(id).onclick = (event) => event.detail > 1 || dialog.close(id);
  }
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "agree")));
}
