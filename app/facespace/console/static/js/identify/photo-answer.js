// One photo and its answer. Each has a place of its own, so a slow answer can't take another's.

import { galleryPath, isAbort, postPhoto } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { announce, notice, waiting } from "../ui/feedback.js";
import { faceCrop, pointAtEachOther, previewOf, stage } from "../ui/photo.js";
import { boxesOf, faceCard, inWords, remarksOn, sideBySide, summaryOf } from "./answer.js";
import { correctionsFor } from "./corrections.js";

/** `show` resolves to the answer, once it is drawn. `focus` moves the keyboard to it. */
export function photoAnswer(context, file, { titled }) {
  const { gallery, may, signal } = context;
  const body = h("div", {}, waiting("Looking for faces"));
  let [preview, cards, asked, query] = [null, [], 0, {}];

  /** Resolves to nothing if the photo is refused. */
  async function show() {
    const turn = ++asked;
    try {
      const answer = await postPhoto(galleryPath(gallery, "identify"), file, {}, { query, signal });
      preview ??= await previewOf(gallery, file, answer, signal);
      signal.throwIfAborted();
      if (turn === asked) draw(answer);
      return answer;
    } catch (error) {
      if (isAbort(error)) throw error;
      cards = [];
      fill(body, notice("error", error.message));
    }
  }

  async function askAgain(options) {
    query = { ...query, ...options };
    announce(inWords(await show()));
    focus();
  }

  function draw(answer) {
    // Enrolling makes the usual search, which didn't find these faces.
    const isOutOfReach = "min_face_size" in query && answer.faces.length > 0;
    const boxes = boxesOf(answer, (at) => cards[at].focus());
    cards = answer.faces.map((face, at) => {
      const again = async () => {
        if (signal.aborted) return; // the user has gone on to another photo
        const now = await show();
        announce(inWords(now));
        focus(at);
        return now?.faces[at];
      };
      const photo = { file, face: at, crop: () => faceCrop(preview, face.box, answer) };
      const corrections =
        may("write") && !isOutOfReach ? correctionsFor(context, photo, face, again) : null;
      const onLocate = () => {
        boxes[at].focus({ preventScroll: true });
        boxes[at].scrollIntoView({ block: "center", inline: "center" });
      };
      return faceCard(context, answer, at, { preview, corrections, onLocate });
    });
    cards.forEach((card, at) => pointAtEachOther(card, boxes[at]));
    const advice =
      isOutOfReach &&
      may("write") &&
      notice("info", "To enroll so small a face, crop the photo to it.");
    const picture = [stage(preview, answer, boxes), summaryOf(answer)];
    fill(body, sideBySide(picture, [remarksOn(answer, askAgain), advice, cards]));
  }

  const element = h(
    "section",
    { class: "stack answer", tabindex: -1, "aria-label": file.name },
    titled && h("h2", {}, file.name),
    body,
  );
  // A new answer takes the focus without scrolling, which would move the photo off a phone's screen.
  const focus = (at) => (cards[at ?? 0] ?? element).focus({ preventScroll: at === undefined });
  return { element, show, focus };
}
