// Finds an enrolled person by part of their name, or takes the name for a new one.

import { galleryPath, get } from "../api.js";
import { photos } from "../format.js";
import { titleOf } from "../people.js";
import { choice, choices, field, nameInput } from "./controls.js";
import { ask, formDialog } from "./dialog.js";
import { fill, h, newId } from "./dom.js";
import { thumbnail } from "./thumbnail.js";

const MOST_SHOWN = 4;

const comparable = (name) => name.normalize("NFKC").toLowerCase();

/**
 * `chosen` resolves to a person with an id, or to a new one, who has only a name. `newcomers` says
 * whether those are "asked" about first, "expected" as on a page for enrolling, or "refused".
 */
export function personChooser({ gallery, signal }, { newcomers = "asked", value } = {}) {
  const isExpected = newcomers === "expected";
  const input = nameInput({ autofocus: !isExpected, required: isExpected, maxlength: 200, value });
  const options = h("div");
  const group = newId();
  let [drawnFor, listed] = [null, []];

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
    const query = { search: name, order: "display_name", limit: name ? 100 : MOST_SHOWN };
    const { items } = await get(galleryPath(gallery, "subjects"), { query, signal });
    if (name !== input.value.trim() || name === drawnFor) return;
    drawnFor = name;

    const isTyped = (text) => text && comparable(text) === comparable(name);
    const meant = items.filter((each) => isTyped(each.name) || isTyped(each.display_name));
    const isNew = name && newcomers !== "refused" && !meant.some((each) => isTyped(each.name));
    listed = [...new Set([...meant, ...items.slice(0, MOST_SHOWN)]), ...(isNew ? [{ name }] : [])];
    // A part of a name, or one that several people go by, leaves it to the user who is meant.
    const isPlain = meant.length === 1 || (isExpected && isNew && !items.length);
    const draw = (person, place) => option(person, place, isPlain && place === 0);
    const isShown = listed.length > 0 && (name !== "" || !isExpected);
    fill(options, isShown && choices("Who is meant?", listed.map(draw)));
  }
  // Submitting searches again, and reports whatever is wrong.
  const searchQuietly = () => search().catch(() => {});
  input.addEventListener("input", searchQuietly);
  searchQuietly();

  async function chosen() {
    if (drawnFor !== input.value.trim()) await search();
    const checked = options.querySelector(":checked");
    if (checked) return listed[checked.value];
    if (!listed.length && drawnFor) throw new Error("Nobody of that name is enrolled.");
    if (listed[0]?.id || !drawnFor) throw new Error("Type a name, and choose who is meant.");
    const question = {
      title: "Add a new person?",
      text: `Nobody called “${drawnFor}” is enrolled.`,
      action: "Add the person",
      isLikely: true,
    };
    if (await ask(question)) return listed[0];
    throw new DOMException("The user has backed out.", "AbortError");
  }
  const hint = `Part of an enrolled person's name${newcomers === "refused" ? "" : ", or a new one"}.`;
  return { element: [field("Name", input, hint), options], chosen };
}

/** A `formDialog` with a chooser between `above` and `below`. `submit` gets the person first. */
export function askForPerson(context, { newcomers, above, below, submit, ...rest }) {
  const chooser = personChooser(context, { newcomers });
  return formDialog({
    ...rest,
    fields: [above, chooser.element, below],
    submit: async (data) => submit(await chooser.chosen(), data),
  });
}
