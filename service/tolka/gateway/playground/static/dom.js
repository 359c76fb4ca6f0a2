export const byId = (id) => document.getElementById(id);

/** A new element. Strings become text nodes, so nothing that a user wrote is read as markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Makes `button` copy the text of `node`. */
export function copyOnClick(button, node) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(node.textContent);
    } catch {
      getSelection().selectAllChildren(node); // plain HTTP has no clipboard beyond localhost
      if (!document.execCommand("copy")) return;
    }
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), 1200);
  });
}
