// A field for a person's name, which suggests those who are enrolled already.

import { galleryPath, get } from "../api.js";
import { field, textInput } from "./controls.js";
import { fill, h, newId } from "./dom.js";

export const nameInput = (attributes) => textInput({ name: "name", required: true, ...attributes });

export function personField(gallery, signal, attributes) {
  const suggestions = h("datalist", { id: newId() });
  const input = nameInput({ list: suggestions.id, ...attributes });
  input.addEventListener("input", async () => {
    const query = { search: input.value, order: "display_name", limit: 8 };
    // Suggestions are a convenience; submitting the form reports whatever is wrong.
    const page = await get(galleryPath(gallery, "subjects"), { query, signal }).catch(() => null);
    if (page && query.search === input.value) {
      fill(
        suggestions,
        page.items.map(({ name, display_name: label }) => h("option", { value: name, label })),
      );
    }
  });
  const element = field("Name", input, "A name that is new to the gallery adds a person.");
  element.append(suggestions);
  return element;
}
