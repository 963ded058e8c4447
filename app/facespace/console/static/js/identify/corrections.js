// What the user can teach the gallery about a face that was just identified.

import { galleryPath, postPhoto } from "../api.js";
import { button, buttonRow, field, iconButton, textInput } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { personField } from "../ui/name-input.js";

/** `face` is an index into the answer's faces. */
export function correctionsFor({ gallery, signal }, file, answer, face, onChange) {
  const { subject: named, reason } = answer.faces[face];
  const send = (route, fields) => postPhoto(galleryPath(gallery, route), file, { ...fields, face });
  const added = ({ subject, images }) => {
    toast(images[0].duplicate ? `${subject} has this photo already.` : `Added to ${subject}.`);
    onChange();
  };

  // Adding a face to someone it was not matched with can cause wrong names, so it takes two steps.
  const addAs = (value) =>
    formDialog({
      title: "Who is this?",
      fields: personField(gallery, signal, { value }),
      action: "Add the photo",
      submit: (data) => send("enroll", { subject: data.get("name") }),
      done: added,
    });

  const markStranger = () =>
    formDialog({
      title: "Mark as a stranger?",
      fields: [
        h(
          "p",
          { class: "muted" },
          "The photo is stored, and faces like this one stay unknown from now on. You can take it back under Strangers.",
        ),
        field("Note (optional)", textInput({ name: "label" })),
      ],
      action: "Mark as a stranger",
      submit: (data) => send("strangers", { label: data.get("label") }),
      done() {
        toast("Marked as a stranger.");
        onChange();
      },
    });

  const small = (label, onclick, icon) => button(label, { kind: "small", icon, onclick });
  return {
    forCandidate: (name) => iconButton(`Add to ${name}`, "plus", { onclick: () => addAs(name) }),
    forFace: () =>
      buttonRow(
        named !== null &&
          small("Add to this person", () => send("enroll", { subject: named }).then(added)),
        small(named === null ? "Add as a person" : "Someone else", () => addAs()),
        reason !== "known_stranger" && small("This is a stranger", markStranger),
      ),
  };
}
