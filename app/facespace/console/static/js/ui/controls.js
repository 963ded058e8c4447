// Buttons, fields and forms. A button or a link that is beyond the key's scope is never made.

import { get, isAbort } from "../api.js";
import { mayOpen } from "../routes.js";
import { may } from "../session.js";
import { download, fill, h, newId } from "./dom.js";
import { notice } from "./feedback.js";
import { icon } from "./icons.js";

/** `needs` is the scope without which the button would be refused. */
export function button(label, { kind = "", icon: iconName, needs, onclick, ...attributes } = {}) {
  if (needs && !may(needs)) return null;
  const element = h(
    "button",
    { type: "button", class: `button ${kind}`, ...attributes },
    iconName && icon(iconName),
    label && h("span", {}, label),
  );
  if (onclick) element.addEventListener("click", () => whileBusy(element, onclick));
  return element;
}

export const smallButton = (label, onclick, kind = "") =>
  button(label, { kind: `small ${kind}`, onclick });

export const iconButton = (label, iconName, options) =>
  button(null, {
    kind: "quiet square",
    icon: iconName,
    "aria-label": label,
    title: label,
    ...options,
  });

export const submitButton = (label, kind = "primary") => button(label, { kind, type: "submit" });

export const linkButton = (label, href, { kind = "", icon: iconName } = {}) =>
  mayOpen(href) && h("a", { class: `button ${kind}`, href }, iconName && icon(iconName), label);

/** Saves what `path` gives for the `query()` of that moment, under the path's last part. */
export const csvButton = (path, query) =>
  button("Download as CSV", {
    icon: "download",
    onclick: async () => download(await get(path, { query: query() }), path.split("/").at(-1)),
  });

export const buttonRow = (...buttons) => h("div", { class: "buttons" }, buttons);

export function field(label, control, hint) {
  control.id = newId();
  const note = hint && h("small", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, note);
}

export const textInput = (attributes) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

export const nameInput = (attributes) => textInput({ name: "name", required: true, ...attributes });

/** An option is a pair of a value and a label, or one text that is both. */
export function select(options, chosen, attributes) {
  const pairs = options.map((each) => (Array.isArray(each) ? each : [each, each]));
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, pairs.map(option));
}

/** A radio button or checkbox, as a card with a title and an explanation. */
export const choice = (attributes, title, text) =>
  h(
    "label",
    { class: "choice" },
    h("input", { type: "radio", ...attributes }),
    h("span", {}, h("strong", {}, title), text && h("small", {}, text)),
  );

export const choices = (legend, ...cards) =>
  h("fieldset", {}, h("legend", {}, legend), h("div", { class: "choices" }, cards));

/** A form that shows the error of `submit`, if any, above its buttons. */
export function form(fields, buttons, submit) {
  const errors = h("div");
  const element = h("form", { class: "stack" }, fields, errors, buttonRow(buttons));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(element.querySelector("[type=submit]"), async () => {
      fill(errors);
      try {
        await submit(new FormData(element));
      } catch (error) {
        if (!element.isConnected) throw error; // the user has moved on, so it becomes a toast
        if (!isAbort(error)) fill(errors, notice("error", error.message));
      }
    });
  });
  return element;
}

// Not `disabled`, which would throw the keyboard's focus away.
async function whileBusy(element, work) {
  if (element.ariaBusy === "true" || element.ariaDisabled === "true") return;
  element.ariaBusy = "true";
  try {
    await work();
  } finally {
    element.ariaBusy = null;
  }
}
