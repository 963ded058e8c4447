// Asks which of a photo's faces is the person's.

import { galleryPath, postPhoto } from "../api.js";
import { button, buttonRow } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h, muted } from "../ui/dom.js";
import { faceBox, faceCrop, pointAtEachOther, previewOf, stage } from "../ui/photo.js";

/** A file's faces, largest first, for a refusal doesn't list them all. `cropOf` draws one. */
export async function facesIn({ gallery, signal }, file) {
  const answer = await postPhoto(galleryPath(gallery, "identify"), file, {}, { signal });
  const preview = await previewOf(gallery, file, answer, signal);
  return { answer, preview, cropOf: (at) => faceCrop(preview, answer.faces[at].box, answer) };
}

/** Resolves to the face's index, or to nothing if the user backs out. */
export function pickFace({ answer, preview, cropOf }, { file, subject }) {
  function build(close) {
    const cancel = button("Cancel", { onclick: () => close() });
    const footer = h("footer", { class: "picked" }, buttonRow(cancel));
    // In a crowd it is easy to hit a neighbour, so the face is shown before it is enrolled.
    function choose(chosen) {
      const enroll = button("Enroll this face", { kind: "primary", onclick: () => close(chosen) });
      fill(
        footer,
        cropOf(chosen),
        h("strong", {}, `Face ${chosen + 1}`),
        buttonRow(cancel, enroll),
      );
      for (const all of [crops, boxes])
        all.forEach((each, at) => (each.ariaPressed = String(at === chosen)));
      enroll.focus({ preventScroll: true });
    }
    const choosing = (at, label) => ({ "aria-label": label, onclick: () => choose(at) });
    const crops = answer.faces.map((_, at) =>
      h(
        "button",
        { class: "plain", ...choosing(at, `Face ${at + 1}`) },
        cropOf(at),
        h("small", {}, at + 1),
      ),
    );
    const boxes = answer.faces.map(({ box }, at) =>
      faceBox(box, answer, { number: at + 1 }, { tabindex: -1, ...choosing(at, `Box ${at + 1}`) }),
    );
    crops.forEach((crop, at) => pointAtEachOther(crop, boxes[at]));
    return [
      muted(`Choose a face in ${file.name}. The others are not enrolled.`),
      stage(preview, answer, boxes),
      h("div", { class: "crops" }, crops),
      footer,
    ];
  }
  return openDialog(`Which one is ${subject}?`, build, { wide: true });
}
