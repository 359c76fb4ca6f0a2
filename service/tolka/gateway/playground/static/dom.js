import { explainWarning } from "./messages.js";

export const byId = (id) => document.getElementById(id);

/** A new element. Strings become text nodes, so nothing that a user wrote is read as markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Such as "1 term" and "1,200 terms". */
export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Has the browser ask before the page is left, whenever `wouldLoseWork()`. */
export function guardLeaving(wouldLoseWork) {
  addEventListener("beforeunload", (event) => {
    if (wouldLoseWork()) event.preventDefault();
  });
}

/** Makes `button` open the hidden file `input`. */
export function onChosenFiles(button, input, handle) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    if (files.length) handle(files);
  });
}

export function saveAs(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The items of a list of the API's warnings. */
export function warningItems(warnings) {
  const items = document.createDocumentFragment();
  for (const warning of warnings) {
    const [where, message] = [warning.where, explainWarning(warning)];
    const place = where ? [element("strong", {}, where), " "] : [];
    items.append(element("li", { className: "notice" }, ...place, message));
  }
  return items;
}

/** Makes `button` copy the text of `node`, and say whether that worked. */
export function copyOnClick(button, node) {
  const label = button.textContent;
  const reset = () => (button.textContent = label);
  let timer;
  new MutationObserver(reset).observe(node, { childList: true }); // "Copied" was about the old text
  button.addEventListener("click", async () => {
    const isCopied = await copy(node);
    button.textContent = isCopied ? "Copied" : "Not copied: the browser refused";
    clearTimeout(timer);
    timer = setTimeout(reset, isCopied ? 1200 : 5000);
  });
}

/** If it fails, the text is left selected for the user to copy. */
async function copy(node) {
  try {
    await navigator.clipboard.writeText(node.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(node); // plain HTTP has no clipboard beyond localhost
    return document.execCommand("copy");
  }
}
