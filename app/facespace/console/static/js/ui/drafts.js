// What was typed into a page's forms, and not yet saved, outlasts a redrawing of that page.

const fieldsIn = (page) => [...page.querySelectorAll("form :is(input, textarea)")];

const labelOf = (field) => field.labels?.[0]?.textContent;

const isEdited = (field) =>
  field.matches("[type=radio], [type=checkbox]")
    ? field.checked !== field.defaultChecked
    : field.value !== field.defaultValue;

/** By label, the state of each field that has been edited. */
export function draftsIn(page) {
  const edited = fieldsIn(page).filter((field) => labelOf(field) && isEdited(field));
  const stateOf = ({ value, checked }) => ({ value, checked });
  return new Map(
    edited.map((field) => [labelOf(field), [stateOf(field), field.matches(":focus")]]),
  );
}

/** Returns the field that should have the focus again, if any. */
export function restoreDrafts(page, drafts) {
  let focused;
  for (const field of fieldsIn(page)) {
    const [state, hadFocus] = drafts.get(labelOf(field)) ?? [];
    if (state) Object.assign(field, state).dispatchEvent(new Event("input"));
    if (hadFocus) focused = field;
  }
  return focused;
}
