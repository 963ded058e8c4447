// What the user can say of a logged visit.

import { galleryPath, patch, post } from "../api.js";
import { markAsking } from "../enroll/questions.js";
import { fieldsFor, personIn, titleOf } from "../people.js";
import { choice } from "../ui/controls.js";
import { isQuestion, weighEvidence } from "../ui/evidence.js";
import { askForPerson } from "../ui/person-chooser.js";
import { askToErase, unlessGone } from "./naming.js";

const UNTEACHABLE = ["poor_quality", "not_live"];

/**
 * Each answer's `run` resolves to a toast's arguments, or to nothing if the user backs out. `face`
 * gives the visit's picture as an element.
 */
export function answersFor(context, visit, face) {
  const { gallery } = context;
  const path = galleryPath(gallery, "visits", visit.id);
  const [person, likely] = [personIn(visit), visit.suggestion && personIn(visit.suggestion)];
  const canLearn = (visit.has_picture || visit.image_id) && !UNTEACHABLE.includes(visit.reason);

  /** A face that the server questions is never forced, as one slip would cause wrong names. */
  async function name(who, learn) {
    try {
      const named = personIn(await patch(path, { json: { ...fieldsFor(who), learn } }));
      return [`It is ${titleOf(named)}'s visit.${learn ? " The face was learned." : ""}`];
    } catch (error) {
      if (learn && ["poor_quality", "no_face"].includes(error.code)) {
        const [named] = await name(who, false);
        return [`${named} The face is too unclear to learn.`, "warning"];
      }
      if (!isQuestion(error)) throw error;
      const advice = `So it is not learned as ${titleOf(who)}'s.`;
      const question = { face: face(), advice, options: { only: "Name the visit only" } };
      return (await weighEvidence(context, error, question)) && name(who, false);
    }
  }

  function askWho() {
    const learn = choice(
      { type: "checkbox", checked: Boolean(canLearn) },
      "Learn this face",
      "It becomes one of their photos, so that this camera knows them better.",
    );
    return askForPerson(context, {
      title: "Who is this?",
      above: canLearn && face(),
      below: canLearn && learn,
      action: "Name the visit",
      submit: unlessGone((who) => name(who, learn.control.checked)),
    });
  }

  async function markAsStranger() {
    const send = (json) => post(`${path}/stranger`, { json });
    const marked = await markAsking(context, { crop: face, send });
    return marked && ["The face is kept under Known strangers, and stays unknown from now on."];
  }

  const correct = (json, said) => () => patch(path, { json }).then(() => [said]);
  const erase = () =>
    askToErase("visit", path, {
      text: `It leaves the log, and its picture is erased.${visit.image_id ? " The photo that was learned from it stays." : ""}`,
      isLikely: true,
    });

  const answer = (label, key, run, kind) => ({ label, key, run: unlessGone(run), kind });
  const isStrangers = visit.reason === "known_stranger";
  const canMark = canLearn && !isStrangers && gallery.false_match_rate < 1;
  const forget = person && correct(fieldsFor(person), "The face is no longer one of their photos.");
  return [
    likely && answer("Yes", "Y", () => name(likely, Boolean(canLearn)), "primary"),
    person &&
      canLearn &&
      !visit.image_id &&
      answer("Learn this face", "L", () => name(person, true)),
    person && visit.image_id && answer("Forget this face", null, forget),
    answer(person || likely ? "Someone else" : "Name", "N", askWho),
    canMark && answer("A stranger", "S", markAsStranger),
    (person || visit.image_id) &&
      answer("Unknown", "U", correct({ subject: null }, "The visit is an unknown person's.")),
    answer("Erase", "E", erase, "risky"),
  ].filter(Boolean);
}
