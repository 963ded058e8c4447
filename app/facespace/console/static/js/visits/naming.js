// What can become of an unknown visitor. Each dialog resolves to a toast's arguments, or to nothing
// if the user backs out.

import { galleryPath, get, post, remove } from "../api.js";
import { markAsking, sendAsking } from "../enroll/questions.js";
import { moment, photos } from "../format.js";
import { personIn, titleOf } from "../people.js";
import { field, textInput } from "../ui/controls.js";
import { confirmErasure, formDialog } from "../ui/dialog.js";
import { h, muted } from "../ui/dom.js";
import { notice } from "../ui/feedback.js";
import { askForPerson } from "../ui/person-chooser.js";
import { lazyFace } from "../ui/thumbnail.js";

const pathOf = (gallery, { id }, ...parts) => galleryPath(gallery, "unknown", id, ...parts);

export const visitorFace = ({ gallery, signal }, visitor, face) =>
  lazyFace(
    (size) =>
      get(pathOf(gallery, visitor, "thumbnail"), { query: { face: face.id, size }, signal }),
    signal,
  );

/** If the visit, the visitor or the person is gone, the dialog is out of date, so it ends. */
export const unlessGone =
  (work) =>
  (...given) =>
    work(...given).catch((error) => {
      if (error.status !== 404) throw error;
      return [`Nothing was changed. ${error.message}`, "warning"];
    });

/** The visitor's faces as checkboxes or radio buttons, whose name is "face". */
function facesToChoose(context, visitor, legend, type) {
  const option = (face, place) =>
    h(
      "label",
      {},
      visitorFace(context, visitor, face),
      h("input", {
        type,
        name: "face",
        value: face.id,
        checked: type === "checkbox" || place === 0,
        "aria-label": `Face ${place + 1}, seen ${moment(face.seen_at)}`,
      }),
    );
  const options = h("div", { class: "strip" }, visitor.faces.map(option));
  return h("fieldset", {}, h("legend", {}, legend), options);
}

export function askWhoVisited(context, visitor) {
  const { gallery } = context;
  async function submit(person, data) {
    const faces = data.getAll("face");
    if (!faces.length) throw new Error("Choose at least one face.");
    const enrollment = {
      crop: () => visitorFace(context, visitor, { id: faces[0] }),
      send: (fields) => post(pathOf(gallery, visitor, "name"), { json: { ...fields, faces } }),
    };
    const reply = await sendAsking(context, enrollment, person);
    return reply && [`Added ${photos(reply.images.length)} to ${titleOf(personIn(reply))}.`];
  }
  return askForPerson(context, {
    title: "Who is this visitor?",
    below: [
      facesToChoose(context, visitor, "Faces to enroll", "checkbox"),
      muted(
        "Leave out a face that isn't theirs. All of this visitor's logged visits get the name.",
      ),
    ],
    action: "Enroll",
    submit: unlessGone(submit),
  });
}

export function askIfStranger(context, visitor) {
  const { gallery } = context;
  async function submit(data) {
    const json = { face: data.get("face"), label: data.get("label").trim() || null };
    const marked = await markAsking(context, {
      crop: () => visitorFace(context, visitor, { id: json.face }),
      send: (fields) =>
        post(pathOf(gallery, visitor, "stranger"), { json: { ...json, ...fields } }),
    });
    return marked && ["Marked as a stranger."];
  }
  return formDialog({
    title: "Mark as a stranger?",
    fields: [
      muted(
        "They stay unknown, and are not listed here again. One face is kept until you erase it under Known strangers, and the others are erased.",
      ),
      gallery.false_match_rate === 1 &&
        notice("warning", "While this gallery is a closed set, they get a member's name anyway."),
      field("Note (optional)", textInput({ name: "label" })),
      facesToChoose(context, visitor, "Face to keep", "radio"),
    ],
    action: "Mark as a stranger",
    submit: unlessGone(submit),
  });
}

export async function askToErase(noun, path, options) {
  const submit = unlessGone(() => remove(path).then(() => true));
  const title = `Erase this ${noun}?`;
  const outcome = await confirmErasure({ ...options, title, action: "Erase", submit });
  return outcome && (Array.isArray(outcome) ? outcome : [`The ${noun} was erased.`]);
}

export const askToEraseVisitor = ({ gallery }, visitor) =>
  askToErase("visitor", pathOf(gallery, visitor), {
    text: "Their faces are erased, and so are those visits in the log. If they come again, they are listed anew.",
  });
