// Stores faces with the user at hand, who answers what the server questions.

import { galleryPath, postPhoto } from "../api.js";
import { fieldsFor, movePhoto, personIn, titleOf } from "../people.js";
import { isQuestion, weighEvidence } from "../ui/evidence.js";

/**
 * `photo` has the `file`, the index of its `face`, and `crop`, which gives a picture of that.
 * Resolves to the server's reply, or to nothing if the user backs out. The reply has `isOthers` if
 * the user gave the photo to the person whom it looks like.
 */
export function enrollAsking(context, { file, face, crop }, person, force) {
  const path = galleryPath(context.gallery, "enroll");
  const send = (fields) => postPhoto(path, file, { ...fields, face });
  return sendAsking(context, { crop, send }, person, force);
}

/** The same for any way to enroll. `photo.send` takes the fields that say whose it is. */
export async function sendAsking(context, photo, person, force) {
  const { gallery } = context;
  const { crop, send } = photo;
  try {
    return await send({ ...fieldsFor(person), force });
  } catch (evidence) {
    if (!isQuestion(evidence)) throw evidence;
    const other = personIn(evidence, "other_");
    const answer = await weighEvidence(context, evidence, {
      face: await crop(),
      advice: `Under a wrong name, it could get someone else taken for ${titleOf(person)}.`,
      options: {
        anyway: "Enroll anyway",
        other: other && "Add it to them instead",
        stranger: evidence.other_is_stranger && "Same person: add both photos",
      },
    });
    if (answer === "anyway") return sendAsking(context, photo, person, true);
    if (answer === "other")
      return { ...(await sendAsking(context, photo, other, true)), isOthers: true };
    if (answer === "stranger")
      return sendAsking(context, photo, await movePhoto(gallery, evidence.other_image, person));
  }
}

/** The same for a known stranger. */
export const markAsking = (context, { crop, send }) =>
  send({}).catch(async (evidence) => {
    if (!isQuestion(evidence)) throw evidence;
    const advice = "If it is them, most of their photos would stay unknown from now on.";
    const question = { face: crop(), advice, options: { anyway: "Mark anyway" } };
    return (await weighEvidence(context, evidence, question)) && send({ force: true });
  });
