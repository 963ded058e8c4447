// Builds elements. A string child always becomes a text node, never markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened; false, null and undefined are left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => child !== false && child != null);
  element.replaceChildren(...present);
  return element;
}

export const muted = (...text) => h("p", { class: "muted" }, text);

let lastId = 0;

export const newId = () => `id-${++lastId}`;

/** Hands the browser a file to save. */
export function download(blob, filename) {
  // Untyped, so that the address can never be opened as a page of this origin.
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  h("a", { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
