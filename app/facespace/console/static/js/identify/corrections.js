// What the user can teach the gallery about a face that was just identified.

import { galleryPath, postPhoto, remove } from "../api.js";
import { enrollAsking, markAsking } from "../enroll/questions.js";
import { movePhoto, personIn, titleOf } from "../people.js";
import { buttonRow, field, iconButton, smallButton, textInput } from "../ui/controls.js";
import { formDialog, showDialog } from "../ui/dialog.js";
import { muted } from "../ui/dom.js";
import { weighEvidence } from "../ui/evidence.js";
import { notice, toast } from "../ui/feedback.js";
import { askForPerson } from "../ui/person-chooser.js";

const CLOSED_SET =
  "This gallery is a closed set: every face gets a member's name, even a known stranger's. To leave strangers unknown, choose another false match rate in Settings.";

/**
 * `photo` is as for `enrollAsking`, and `found` is what identify said of its face. `identifyAgain`
 * redraws the answer, and resolves to what is said of that face now.
 */
export function correctionsFor(context, photo, found, identifyAgain) {
  const { gallery } = context;
  const named = personIn(found);

  /** Where this very face of this very file is stored. Such a copy outweighs any new one. */
  async function storedCopies() {
    const { items } = await postPhoto(galleryPath(gallery, "images", "search"), photo.file);
    return items.filter((stored) => isSameFace(stored, found));
  }

  async function addTo(wanted) {
    const copies = await storedCopies();
    let [person, said] = [wanted, "Moved to"];
    for (const copy of copies) person = await movePhoto(gallery, copy.id, person);
    if (!copies.length) {
      const reply = await enrollAsking(context, photo, person);
      if (!reply) return;
      [person, said] = [personIn(reply), "Added to"];
    } else if (copies.every((copy) => copy.subject_id === person.id)) said = "It was already with";
    return { person, sentence: `${said} ${person.name}.` };
  }

  /** Says what was done, and whether the face now gets the name that the user gave it. */
  async function confirm({ person, sentence } = {}) {
    const now = await identifyAgain();
    if (!sentence) return;
    if (!now || now.subject_id === (person?.id ?? null)) return toast(sentence);
    if (now.stranger && person && (await isSamePerson(now.stranger))) {
      await movePhoto(gallery, now.stranger.id, person);
      return confirm({ person, sentence });
    }
    const outcome = now.subject ? `is named ${titleOf(personIn(now))}` : "stays unknown";
    toast(`${sentence} But the face ${outcome}; its card says why.`, "warning");
  }

  const isSamePerson = ({ id, label }) =>
    weighEvidence(
      context,
      { other_is_stranger: true, other_label: label, other_image: id },
      {
        face: photo.crop(),
        advice: "It stays unknown while that photo is marked as a stranger's.",
        options: { yes: "Same person: add that photo too" },
      },
    );

  const askWho = () =>
    askForPerson(context, {
      title: "Who is this?",
      action: "Add the photo",
      submit: addTo,
      done: confirm,
    });

  // Adding a face to someone it was not matched with can cause wrong names, so it takes two steps.
  const askIfItIs = (person) =>
    formDialog({
      title: `Is this ${titleOf(person)}?`,
      fields: muted("The photo is stored as theirs, and as nobody else's."),
      action: "Add the photo",
      submit: () => addTo(person),
      done: confirm,
    });

  async function markAsStranger(label) {
    const send = (fields) =>
      postPhoto(galleryPath(gallery, "strangers"), photo.file, {
        face: photo.face,
        label,
        ...fields,
      });
    const marked = await markAsking(context, { crop: photo.crop, send });
    if (!marked) return;
    for (const copy of await storedCopies())
      if (copy.subject_id) await remove(galleryPath(gallery, "images", copy.id));
    return { sentence: "Marked as a stranger." };
  }

  const askIfStranger = () =>
    formDialog({
      title: "Mark as a stranger?",
      fields: [
        muted(
          "The photo is stored as a stranger's, and no longer as any member's: a member's copy is erased, with any trained version that learned from it. Faces like this one stay unknown from now on. You can take it back under Visits, Known strangers.",
        ),
        field("Note (optional)", textInput({ name: "label" })),
      ],
      action: "Mark as a stranger",
      submit: (data) => markAsStranger(data.get("label")),
      done: confirm,
    });

  const explainClosedSet = () =>
    showDialog("Nobody is a stranger here", notice("info", CLOSED_SET));

  const isClosedSet = named ? found.threshold === null : gallery.false_match_rate === 1;
  return {
    forCandidate: (person) =>
      iconButton(`Add to ${titleOf(person)}`, "plus", { onclick: () => askIfItIs(person) }),
    forFace: () =>
      buttonRow(
        named && smallButton("Add to this person", () => addTo(named).then(confirm)),
        smallButton(named ? "Someone else" : "Add as a person", askWho),
        found.reason !== "known_stranger" &&
          smallButton("This is a stranger", isClosedSet ? explainClosedSet : askIfStranger),
      ),
  };
}

export const isSameFace = (a, b) => holdsMiddleOf(a.box, b.box) && holdsMiddleOf(b.box, a.box);

const holdsMiddleOf = (box, other) =>
  Math.abs(box.x + box.width / 2 - other.x - other.width / 2) < box.width / 2 &&
  Math.abs(box.y + box.height / 2 - other.y - other.height / 2) < box.height / 2;
