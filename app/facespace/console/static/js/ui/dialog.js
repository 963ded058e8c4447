// Modal dialogs. The browser's own element keeps the focus inside, and closes on Escape.

import { button, field, form, submitButton, textInput } from "./controls.js";
import { h, newId } from "./dom.js";
import { notice } from "./feedback.js";

/** `build` gets a function that closes the dialog, and with whose argument the promise resolves. */
export function openDialog(title, build, { wide = false } = {}) {
  return new Promise((resolve) => {
    const heading = h("h2", { id: newId() }, title);
    const dialog = h("dialog", { class: wide && "wide", "aria-labelledby": heading.id });
    const close = (result) => {
      dialog.close();
      resolve(result);
    };
    dialog.append(h("div", { class: "stack" }, heading, build(close)));
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve();
    });
    document.body.appendChild(dialog).showModal();
  });
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** Stays open while `submit` fails, and calls `done` with its result once it has succeeded. */
export function formDialog({ title, fields, action, kind, submit, done }) {
  openDialog(title, (close) =>
    form(
      fields,
      [button("Cancel", { onclick: close }), submitButton(action, kind)],
      async (data) => {
        const result = await submit(data);
        close();
        done(result);
      },
    ),
  );
}

/** Asks before something that can't be undone. With `typed`, the user must type that text. */
export function confirmErasure({ text, typed, submit, ...rest }) {
  const input = textInput({ required: true });
  formDialog({
    ...rest,
    kind: "danger",
    fields: [
      h("p", { class: "muted" }, text, " This can't be undone."),
      typed && field(`Type “${typed}” to confirm`, input),
    ],
    submit() {
      if (typed && input.value.trim().normalize() !== typed.normalize()) {
        throw new Error("That is not the gallery's name.");
      }
      return submit().catch((error) => {
        if (error.code !== "erasure_pending") throw error;
        // It is deleted, so the page moves on. The warning stays until it has been read.
        return openDialog("Deleted, but still on disk", (close) =>
          form([notice("warning", error.message)], [submitButton("OK")], close),
        );
      });
    },
  });
}
