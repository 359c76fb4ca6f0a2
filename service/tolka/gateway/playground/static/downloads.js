// Shows the models that the service is downloading, while the page waits for a translation.

import { byId } from "./dom.js";

const POLL = 700; // milliseconds

const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString();

function describe({ name, bytes, downloaded_bytes: done }) {
  const item = document.createElement("li");
  const bar = document.createElement("progress");
  bar.ariaLabel = `Download of ${name}`;
  if (bytes) bar.value = done / bytes;
  item.append(`Downloading ${name}${bytes ? `: ${megabytes(done)} of ${megabytes(bytes)} MB` : ""} `, bar);
  return item;
}

/** `isWaiting()` says whether the page has work under way. A quick translation never asks. */
export async function watchDownloads(api, isWaiting) {
  for (let waited = false; ; ) {
    await new Promise((resolve) => setTimeout(resolve, POLL));
    const asks = waited && isWaiting();
    waited = isWaiting();
    const { models } = asks ? await api.get("models").catch(() => ({})) : {};
    const downloading = (models ?? []).filter(({ state }) => state === "downloading");
    byId("downloads").replaceChildren(...downloading.map(describe));
  }
}
