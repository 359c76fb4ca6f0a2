// Choosing or dropping a file, its progress, and its download.

import { byId } from "./dom.js";

export function onFile(handle) {
  const input = byId("file");
  byId("choose-file").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // so that the same file can be chosen again
    if (file) handle(file);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop" && event.dataTransfer.files[0]) handle(event.dataTransfer.files[0]);
    });
  }
}

/** Offers the translated file for download, and returns its warnings. */
export async function translateFile(api, fields, signal) {
  const [job, progress, link] = ["file-job", "file-progress", "download"].map(byId);
  const name = fields.file.name.replace(/(\.[^.]*)?$/, `.${fields.target_lang}$1`);
  byId("file-name").textContent = name;
  progress.removeAttribute("value");
  URL.revokeObjectURL(link.href);
  link.hidden = true;
  job.hidden = false;

  const form = new FormData();
  for (const [field, value] of Object.entries({ ...fields, stream: true })) form.set(field, value);
  const onProgress = ({ done, total }) => (progress.value = done / (total || 1));
  try {
    const { content, warnings } = await api.stream("translate/file", form, onProgress, signal);
    const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(link, { href, download: name, hidden: false });
    progress.value = 1;
    return warnings;
  } catch (error) {
    if (!signal.aborted) job.hidden = true;
    throw error;
  }
}
