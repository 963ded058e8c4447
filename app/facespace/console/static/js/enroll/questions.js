// Stores faces with the user at hand, who answers what the server questions.

import { galleryPath, get, postPhoto } from "../api.js";
import { fieldsFor, movePhoto, personIn, titleOf } from "../people.js";
import { isQuestion, weighEvidence } from "../ui/evidence.js";

/**
 * `photo` has the `file`, the index of its `face`, and `crop`, which gives a picture of that.
 * Resolves to the server's reply, or to nothing if the user backs out. The reply has `isOthers` if
 * the user gave the photo to the person whom it looks like. With the `evidence` of an earlier
 * refusal, the user is asked before anything is sent.
 */
export function enrollAsking(context, { file, face, crop }, person, evidence) {
  const path = galleryPath(context.gallery, "enroll");
  const photo = { crop, send: (fields) => postPhoto(path, file, { ...fields, face }) };
  return evidence ? askAgain(context, photo, person, evidence) : sendAsking(context, photo, person);
}

/** The same for any way to enroll. `photo.send` takes the fields that say whose it is. */
export const sendAsking = (context, photo, person, overruled) =>
  photo.send(fieldsFor(person)).catch((evidence) => {
    if (!isQuestion(evidence)) throw evidence;
    // The user has overruled one doubt, and not another that has arisen since.
    const isOverruled = ["code", "other_subject_id"].every(
      (key) => overruled?.[key] === evidence[key],
    );
    if (isOverruled) return photo.send({ ...fieldsFor(person), force: true });
    return askAbout(context, photo, person, evidence);
  });

async function askAgain(context, photo, person, evidence) {
  const { gallery, signal } = context;
  if (evidence.other_image)
    await get(galleryPath(gallery, "images", evidence.other_image, "thumbnail"), { signal }).catch(
      (error) => {
        if (error.status !== 404) throw error;
        evidence = { code: "other_erased" };
      },
    );
  return askAbout(context, photo, person, evidence);
}

async function askAbout(context, photo, person, evidence) {
  const other = personIn(evidence, "other_");
  const answer = await weighEvidence(context, evidence, {
    face: await photo.crop(),
    advice: `Under a wrong name, it could get someone else taken for ${titleOf(person)}.`,
    options: {
      anyway: "Enroll anyway",
      other: other && "Add it to them instead",
      stranger: evidence.other_is_stranger && "Same person: add both photos",
    },
  });
  if (answer === "anyway") return sendAsking(context, photo, person, evidence);
  if (answer === "other")
    return { ...(await photo.send({ ...fieldsFor(other), force: true })), isOthers: true };
  if (answer === "stranger")
    return sendAsking(
      context,
      photo,
      await movePhoto(context.gallery, evidence.other_image, person),
    );
}

/** The same for a known stranger. */
export const markAsking = (context, { crop, send }) =>
  send({}).catch(async (evidence) => {
    if (!isQuestion(evidence)) throw evidence;
    const advice = "If it is them, most of their photos would stay unknown from now on.";
    const question = { face: crop(), advice, options: { anyway: "Mark anyway" } };
    return (await weighEvidence(context, evidence, question)) && send({ force: true });
  });
