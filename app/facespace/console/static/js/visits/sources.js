// The menu of the sources that the log has visits of.

import { galleryPath, get } from "../api.js";

/** Fills `menu`, and chooses the source in the address. Returns the function that offers more. */
export function offerSourcesIn(menu, { gallery, query, signal }) {
  function offer(names) {
    const offered = [...menu.options].map((option) => option.value);
    for (const name of new Set(names)) {
      if (name && !offered.includes(name)) menu.add(new Option(name, name));
    }
  }
  offer([query.get("source")]);
  menu.value = query.get("source") ?? "";
  // Not awaited, since the server reads the whole log for it.
  get(galleryPath(gallery, "visits", "sources"), { signal }).then(({ items }) => offer(items));
  return offer;
}
