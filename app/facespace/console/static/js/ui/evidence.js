// The server questions a face that looks like someone else, or unlike the person. The user decides.

import { score } from "../format.js";
import { personIn, titleOf } from "../people.js";
import { button, buttonRow } from "./controls.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { thumbnail } from "./thumbnail.js";

export const isQuestion = ({ code }) => code === "looks_like_other" || code === "unlike_own";

const otherIn = (evidence) =>
  evidence.other_is_stranger
    ? `a known stranger${evidence.other_label ? ` (${evidence.other_label})` : ""}`
    : titleOf(personIn(evidence, "other_"));

const DOUBTS = {
  unlike_own: "This face is unlike the person's other photos.",
  other_erased: "This face looked like a photo that has been erased since.",
};

export const doubtIn = (evidence) =>
  DOUBTS[evidence.code] ?? `This face looks like ${otherIn(evidence)}.`;

/**
 * Shows `face`, an element, beside the stored faces that speak against it. `options` maps each
 * answer to its button's label. Resolves to the answer, or to nothing if the user backs out.
 */
export function weighEvidence({ gallery, signal }, evidence, { face, advice, options }) {
  const exhibit = (picture, caption, likeness) =>
    h(
      "figure",
      {},
      picture,
      h("figcaption", {}, caption, likeness != null && h("small", {}, `Score ${score(likeness)}`)),
    );
  const stored = (imageId, ...words) => exhibit(thumbnail(gallery, imageId, signal), ...words);
  const build = (close) => [
    h("p", {}, `${doubtIn(evidence)} `, h("span", { class: "muted" }, advice)),
    h(
      "div",
      { class: "evidence" },
      exhibit(face, "This face"),
      evidence.other_image && stored(evidence.other_image, otherIn(evidence), evidence.other_score),
      evidence.own_image && stored(evidence.own_image, "Their own photo", evidence.own_score),
    ),
    buttonRow(
      button("Cancel", { onclick: () => close() }),
      Object.entries(options).map(
        ([answer, label]) => label && button(label, { onclick: () => close(answer) }),
      ),
    ),
  ];
  return openDialog("Is this right?", build);
}
