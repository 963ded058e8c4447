// The ways files come in: chosen, dropped or pasted. Each gives a list of {path, file}.

import { button } from "./controls.js";
import { h } from "./dom.js";
import { emptyState } from "./feedback.js";

export const PHOTO_TYPES = "image/*,.heic,.heif,.avif,.tif,.tiff,.pgm,.ppm,.mpo";

const withPaths = (files) =>
  [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** `input` holds the attributes of the file input behind the button. */
export function fileButton(label, { input: attributes, ...look }, onFiles) {
  const input = h("input", { type: "file", hidden: true, ...attributes });
  input.addEventListener("change", () => {
    const files = withPaths(input.files);
    input.value = ""; // so that the same file can be chosen again
    if (files.length) onFiles(files);
  });
  return [button(label, { ...look, onclick: () => input.click() }), input];
}

export const dropZone = (title, text, ...actions) =>
  emptyState({ icon: "upload", kind: "drop-zone", title, text, actions });

/** Takes files that are dropped or pasted anywhere on the page, until `signal` is aborted. */
export function acceptFiles(onFiles, signal) {
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  const isWanted = (transfer) =>
    transfer.types.includes("Files") && !document.querySelector("dialog");
  const listen = (type, listener) => addEventListener(type, listener, { signal });
  listen("dragover", (event) => highlight(isWanted(event.dataTransfer)));
  listen("dragleave", (event) => event.relatedTarget || highlight(false));
  listen(
    "paste",
    ({ clipboardData }) => isWanted(clipboardData) && onFiles(withPaths(clipboardData.files)),
  );
  listen("drop", async ({ dataTransfer }) => {
    highlight(false);
    if (isWanted(dataTransfer)) onFiles(await droppedFiles(dataTransfer));
  });
}

async function droppedFiles(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return withPaths(transfer.files);
  const found = [];
  for (const entry of entries) await collect(entry, found);
  return found;
}

async function collect(entry, found) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    found.push({ path: entry.fullPath.slice(1), file });
    return;
  }
  // A reader gives a folder's entries in several lots, and then an empty one.
  const reader = entry.createReader();
  const nextLot = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let lot = await nextLot(); lot.length; lot = await nextLot()) {
    await Promise.all(lot.map((child) => collect(child, found)));
  }
}
