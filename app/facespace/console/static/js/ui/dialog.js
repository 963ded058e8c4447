// Modal dialogs. The browser's own element keeps the focus inside, and closes on Escape.

import { button, buttonRow, field, form, submitButton, textInput } from "./controls.js";
import { h, muted, newId } from "./dom.js";
import { notice } from "./feedback.js";

const RECOUNT_SECONDS = 2;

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
    // Both, since a browser lets a page refuse only the first Escape in a row through "cancel".
    const refuseIfLocked = (event) => dialog.matches(".locked") && event.preventDefault();
    dialog.addEventListener("cancel", refuseIfLocked);
    dialog.addEventListener("keydown", (event) => event.key === "Escape" && refuseIfLocked(event));
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve();
    });
    document.body.appendChild(dialog).showModal();
  });
}

/** A dialog that only shows something. Any `actions` stand before the button that closes it. */
export function showDialog(title, content, { actions, wide } = {}) {
  const closer = (close) => button("Close", { autofocus: true, onclick: () => close() });
  return openDialog(title, (close) => [content, buttonRow(actions, closer(close))], { wide });
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * Stays open while `submit` fails. Its result goes to `done`, and to the promise, which resolves to
 * nothing if the user backs out. What has been sent can't be called back, so meanwhile it can't be
 * cancelled. With `isLikely`, Enter agrees.
 */
export function formDialog({ title, fields, action, kind, submit, done, isLikely = false }) {
  return openDialog(title, (close) => {
    const cancel = button("Cancel", { onclick: () => close() });
    const lock = (isLocked) => {
      cancel.ariaDisabled = String(isLocked);
      cancel.closest("dialog").classList.toggle("locked", isLocked);
    };
    const confirm = submitButton(action, kind);
    confirm.autofocus = isLikely;
    return form(fields, [cancel, confirm], async (data) => {
      lock(true);
      try {
        const result = await submit(data);
        close(result);
        done?.(result);
      } finally {
        lock(false);
      }
    });
  });
}

/** Resolves to whether the user agreed. */
export const ask = ({ text, ...rest }) =>
  formDialog({ ...rest, fields: muted(text), submit: () => true });

/** Asks before something that can't be undone. With `typed`, the user must type that text. */
export function confirmErasure({ text, typed, submit, ...rest }) {
  const input = textInput({ required: true });
  return formDialog({
    ...rest,
    kind: "danger",
    fields: [
      muted(text, " This can't be undone."),
      typed && field(`Type “${typed}” to confirm`, input),
    ],
    submit() {
      if (typed && input.value.trim().normalize() !== typed.normalize()) {
        throw new Error("That is not the gallery's name.");
      }
      return submit().catch(async (error) => {
        if (error.code !== "erasure_pending") throw error;
        // It is deleted, so the page moves on. The warning stays until it has been read.
        await openDialog("Deleted, but still on disk", (close) =>
          form([notice("warning", error.message)], [submitButton("OK")], close),
        );
        return true;
      });
    },
  });
}

/** The same where the text holds counts. `describe` reads them, and again while the user thinks. */
export async function confirmCountedErasure({ describe, ...rest }) {
  const text = h("span", { "aria-live": "polite" }, await describe());
  const refresh = async () => {
    if (text.closest("dialog.locked")) return; // it was sent, so there may be nothing to count
    const now = await describe().catch(() => text.textContent); // submitting reports any fault
    if (now !== text.textContent) text.textContent = now;
  };
  const timer = setInterval(refresh, 1000 * RECOUNT_SECONDS);
  await confirmErasure({ ...rest, text });
  clearInterval(timer);
}
