// Enrolls one face with the user at hand, who answers what the server questions.

import { galleryPath, postPhoto } from "../api.js";
import { fieldsFor, movePhoto, personIn, titleOf } from "../people.js";
import { isQuestion, weighEvidence } from "../ui/evidence.js";

/**
 * `photo` has the `file`, the index of its `face`, and `crop`, which gives a picture of that.
 * Resolves to the server's reply, or to nothing if the user backs out. The reply has `isOthers` if
 * the user gave the photo to the person whom it looks like.
 */
export async function enrollAsking(context, photo, person, force) {
  const { gallery } = context;
  const { file, face, crop } = photo;
  try {
    const fields = { ...fieldsFor(person), face, force };
    return await postPhoto(galleryPath(gallery, "enroll"), file, fields);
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
    if (answer === "anyway") return enrollAsking(context, photo, person, true);
    if (answer === "other")
      return { ...(await enrollAsking(context, photo, other, true)), isOthers: true };
    if (answer === "stranger")
      return enrollAsking(context, photo, await movePhoto(gallery, evidence.other_image, person));
  }
}
