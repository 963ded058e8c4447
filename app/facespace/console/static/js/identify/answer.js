// An identification, drawn as boxes on the picture and cards beside it.

import { count, oneIn, score } from "../format.js";
import { personIn } from "../people.js";
import { metadataList } from "../person/details.js";
import { smallButton } from "../ui/controls.js";
import { h, muted } from "../ui/dom.js";
import { badge, emptyState, notice } from "../ui/feedback.js";
import { personLink } from "../ui/layout.js";
import { faceBox, faceCrop } from "../ui/photo.js";
import { inPlainWords } from "../wording.js";

// Smaller chances are beyond what the calibration can tell apart.
const SMALLEST_CHANCE = 1e-4;
// In pixels, the least that the server searches for.
const SMALLEST_FACE = 10;
const REASONS = {
  below_threshold: "Not like enough to anyone in the gallery.",
  known_stranger: "This face was marked as a stranger's.",
  better_face: "Another face in the photo matches the same person better.",
  poor_quality: "The face is too small or too blurred to be named.",
  not_live: "This looks like a picture of a face, and the gallery names only live ones.",
  empty_gallery: "Nobody is enrolled yet.",
  corrected: "Its name was taken off.",
  uncalibrated: "The gallery has too few people to tell a member from a stranger.",
};

export const nameOf = (face) => face.display_name ?? face.subject ?? "Unknown";
const isNamed = (face) => face.subject !== null;

/** With `onChoose`, the boxes are buttons, which call it with their face's index. */
export function boxesOf(answer, onChoose) {
  const { faces } = answer;
  return faces.map((face, at) => {
    const label = { number: faces.length > 1 && at + 1, name: nameOf(face) };
    return faceBox(face.box, answer, label, {
      tone: isNamed(face) ? "named" : "unknown",
      title: nameOf(face),
      "aria-label": onChoose && `Face ${at + 1}: ${nameOf(face)}`,
      onclick: onChoose && (() => onChoose(at)),
    });
  });
}

export function summaryOf(answer, askAgain) {
  const { faces, model } = answer;
  const matcher = model === null ? "untrained matcher" : `model version ${model}`;
  const found = `${count(faces.length, "face")}, ${faces.filter(isNamed).length} named`;
  const offer = faces.length > 0 && offerOfSmaller(answer, askAgain);
  return h("p", { class: "muted summary" }, `${found} · ${matcher} `, offer);
}

/** A gallery of face crops takes the whole image as the face, and so has no smaller ones. */
function offerOfSmaller({ width, height, min_face_size: searched }, askAgain) {
  const smaller = Math.max(SMALLEST_FACE, Math.floor(searched / 2));
  const look = () => askAgain({ min_face_size: smaller });
  const mayHelp = smaller < searched && searched < Math.min(width, height);
  return mayHelp && smallButton("Look for smaller faces", look);
}

/** The answer as one sentence, to be read aloud. A refusal has none: its alert announces itself. */
export function inWords(answer) {
  if (!answer) return "";
  const { faces } = answer;
  const names = faces.filter(isNamed).map(nameOf);
  const unknown = faces.length - names.length;
  if (unknown) names.push(count(unknown, "unknown face"));
  return `${new Intl.ListFormat("en").format(names) || "No face found"}.`;
}

export function answerSection({ name }, titled, body) {
  const attributes = { class: "stack answer", tabindex: -1, "aria-label": name };
  return h("section", attributes, titled && h("h2", {}, name), body);
}

export const sideBySide = (picture, results) =>
  h(
    "div",
    { class: "identification" },
    h("div", { class: "scene" }, picture),
    h("div", { class: "stack" }, results),
  );

/** `askAgain` takes the options with which to identify the photo once more. */
export function remarksOn(answer, askAgain) {
  const { faces, detail, truncated, min_face_size: searched } = answer;
  const nothing = () =>
    emptyState({
      icon: "identify",
      title: "No face found",
      text: `The photo was searched for faces ${count(searched, "pixel")} wide or more.`,
      actions: offerOfSmaller(answer, askAgain),
    });
  return [
    detail &&
      notice("warning", inPlainWords(detail), truncated && "Crop the photo to see the rest."),
    faces.length === 0 && nothing(),
    faces.some((face) => face.reason === "better_face") &&
      notice(
        "info",
        "Each person is named once. Is this a mirror or a collage?",
        smallButton("Allow repeats", () => askAgain({ repeats: true })),
      ),
  ];
}

/**
 * `corrections` gives the buttons for each candidate, and those for the face as a whole. With
 * `onLocate`, the face's picture is a button that calls it.
 */
export function matchCard({ gallery }, answer, at, { preview, corrections, onLocate }) {
  const face = answer.faces[at];
  const crop = faceCrop(preview, face.box, answer);
  const locate = { class: "plain", "aria-label": "Show in the photo", onclick: onLocate };
  // An uncalibrated gallery gives a threshold that no score can reach, which has no place on a bar.
  const threshold = face.reason === "uncalibrated" ? null : face.threshold;
  const candidate = (each) =>
    h(
      "li",
      {},
      personLink(gallery, personIn(each)),
      scoreBar(each, face, each === first ? threshold : null),
      h("span", { class: "figure" }, score(each.score)),
      corrections?.forCandidate(personIn(each)),
    );
  // The model picks the first. The others go by the score that is shown, not by the model's own.
  const [first, ...others] = face.candidates;
  const listed = first ? [first, ...others.sort((a, b) => b.score - a.score)] : [];
  const header = {
    picture: onLocate ? h("button", locate, crop) : crop,
    label: `Face ${at + 1}: ${nameOf(face)}`,
    mark: answer.faces.length > 1 && badge(at + 1, isNamed(face) ? "success" : "warning"),
  };
  return faceCard(
    face,
    header,
    metadataList(face.metadata),
    first && h("ol", { class: "candidates", "aria-label": "Candidates" }, listed.map(candidate)),
    corrections?.forFace(),
  );
}

/** A face or a visit, with its name and the reason for that. `more` stands under them. */
export function faceCard(face, { picture, label, title = nameOf(face), mark }, ...more) {
  const words = [h("h2", {}, title), face.display_name && h("p", {}, face.subject)];
  const header = h("header", {}, picture, h("div", {}, words, muted(explanation(face))), mark);
  return h("article", { class: "card face", tabindex: -1, "aria-label": label }, header, more);
}

export function explanation(face) {
  if (face.stranger?.label) return `${REASONS.known_stranger} Note: ${face.stranger.label}`;
  if (face.subject === null) return REASONS[face.reason];
  const scored = `Score ${score(face.score)}.`;
  if (face.threshold === null)
    return `${scored} This gallery always names the best match, even for a stranger.`;
  if (face.stranger_chance === null) return scored;
  const odds =
    face.stranger_chance < SMALLEST_CHANCE
      ? `Under ${oneIn(SMALLEST_CHANCE)}`
      : `About ${oneIn(face.stranger_chance)}`;
  return `${scored} ${odds} strangers would score this high.`;
}

/** Each subject has a threshold of its own, and the answer gives that of the first candidate. */
function scoreBar(candidate, face, threshold) {
  const along = (value) => `${100 * Math.max(0, Math.min(1, value))}%`;
  return h(
    "span",
    {
      class: `score-bar ${candidate.subject === face.subject ? "named" : ""}`,
      "aria-hidden": "true",
    },
    h("span", { style: { width: along(candidate.score) } }),
    threshold !== null && h("i", { style: { left: along(threshold) }, title: "Threshold" }),
  );
}
