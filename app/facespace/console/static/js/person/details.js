// A person's name, display name and metadata: shown, and changed.

import { get } from "../api.js";
import { changePerson, personPath } from "../people.js";
import { button, field, iconButton, nameInput, textInput } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function metadataList(metadata) {
  const entries = Object.entries(metadata ?? {});
  const pair = ([label, value]) => [h("dt", {}, label), h("dd", {}, asText(value))];
  return entries.length > 0 && h("dl", { class: "details" }, entries.map(pair));
}

export async function editDetails(gallery, { id }, done) {
  const person = await get(personPath(gallery, { id }));
  const name = nameInput({ value: person.name });
  const shown = textInput({ value: person.display_name });
  const metadata = metadataEditor(person.metadata);
  const submit = () =>
    changePerson(gallery, person, {
      name: name.value,
      display_name: shown.value.trim() || null,
      metadata: metadata.read(),
    });
  formDialog({
    title: "Edit this person",
    fields: [
      field("Name", name, "Nobody else in the gallery may have it. A member's number will do."),
      field("Display name", shown, "Shown in place of the name. Two people may share it."),
      metadata.element,
    ],
    action: "Save",
    submit,
    done,
  });
}

function metadataEditor(metadata) {
  const list = h("ul", { class: "pairs" });
  const readers = new Map();
  const adder = button("Add a detail", {
    kind: "small",
    icon: "plus",
    onclick: () => add("", "").focus(),
  });

  function add(label, value) {
    const labelInput = textInput({ "aria-label": "Detail", placeholder: "Detail", value: label });
    const valueInput = textInput({
      "aria-label": "Value",
      placeholder: "Value",
      value: asText(value),
    });
    const drop = () => (item.remove(), adder.focus());
    const item = h(
      "li",
      {},
      labelInput,
      valueInput,
      iconButton("Remove this detail", "trash", { onclick: drop }),
    );
    // A program may have stored a number, a list or several lines. They stay so unless typed over.
    const untouched = valueInput.value;
    readers.set(item, () => [
      labelInput.value,
      valueInput.value === untouched ? value : valueInput.value,
    ]);
    list.append(item);
    return labelInput;
  }

  function read() {
    const pairs = [...list.children].map((item) => readers.get(item)());
    const filled = pairs.filter(([label, value]) => label !== "" || value !== "");
    const labels = new Set(filled.map(([label]) => label));
    if (labels.has("") || labels.size < filled.length)
      throw new Error("Give each detail a label of its own.");
    return Object.fromEntries(filled);
  }

  for (const pair of Object.entries(metadata)) add(...pair);
  return { element: h("fieldset", {}, h("legend", {}, "Details"), list, adder), read };
}
