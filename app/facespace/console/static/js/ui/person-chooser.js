// Finds an enrolled person by part of their name, or takes the name for a new one.

import { galleryPath, get } from "../api.js";
import { photos } from "../format.js";
import { titleOf } from "../people.js";
import { choice, choices, field } from "./controls.js";
import { fill, h, newId } from "./dom.js";
import { nameInput } from "./name-input.js";
import { thumbnail } from "./thumbnail.js";

const MOST_SHOWN = 4;

const comparable = (name) => name.normalize("NFKC").toLowerCase();

/** `chosen` resolves to a person with an id, or to a new one, who has only a name. */
export function personChooser({ gallery, signal }) {
  const input = nameInput({ autofocus: true, maxlength: 200 });
  const options = h("div");
  const group = newId();
  let [drawnFor, listed] = ["", []];

  function option(person, place, checked) {
    const { id, name, image_count: count, first_image: imageId } = person;
    const words = id
      ? [titleOf(person), `Enrolled, with ${photos(count)}`]
      : [name, "A new person"];
    const element = choice({ name: group, value: place, checked }, ...words);
    if (id) element.append(thumbnail(gallery, imageId, signal));
    return element;
  }

  async function search() {
    const name = input.value.trim();
    const query = { search: name, order: "display_name", limit: 100 };
    const { items } = name ? await get(galleryPath(gallery, "subjects"), { query, signal }) : {};
    if (name !== input.value.trim() || name === drawnFor) return;
    drawnFor = name;
    if (!name) return fill(options);

    const isTyped = (text) => text && comparable(text) === comparable(name);
    const owner = items.find((each) => isTyped(each.name));
    const others = items.filter((each) => each !== owner);
    const namesakes = others.filter((each) => isTyped(each.display_name));
    listed = [owner ?? { name }, ...new Set([...namesakes, ...others.slice(0, MOST_SHOWN)])];
    // A part of a name, or one that someone is shown under, leaves it to the user who is meant.
    const isPlain = owner ? !namesakes.length : !others.length;
    const draw = (person, place) => option(person, place, isPlain && place === 0);
    fill(options, choices("Add the faces to", listed.map(draw)));
  }
  // Submitting searches again, and reports whatever is wrong.
  input.addEventListener("input", () => search().catch(() => {}));

  async function chosen() {
    if (drawnFor !== input.value.trim()) await search();
    const checked = options.querySelector(":checked");
    if (!checked) throw new Error("Type a name, and choose who is meant.");
    return listed[checked.value];
  }
  const hint = "A new name, or part of an enrolled person's.";
  return { element: [field("Name", input, hint), options], chosen };
}
