// One photo and its answer. Each has a place of its own, so a slow answer can't take another's.

import { galleryPath, isAbort, postPhoto } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { announce, notice, waiting } from "../ui/feedback.js";
import { pointAtEachOther, previewOf, stage } from "../ui/photo.js";
import { boxesOf, faceCard, inWords, remarksOn, sideBySide, summaryOf } from "./answer.js";
import { correctionsFor } from "./corrections.js";

/** `show` resolves to the answer in words, once it is drawn. `focus` moves the keyboard to it. */
export function photoAnswer(context, file, { titled }) {
  const { gallery, may, signal } = context;
  const body = h("div", {}, waiting("Looking for faces"));
  let [preview, cards, asked] = [null, [], 0];

  async function show() {
    const turn = ++asked;
    try {
      const answer = await postPhoto(galleryPath(gallery, "identify"), file, {}, { signal });
      preview ??= await previewOf(gallery, file, answer, signal);
      signal.throwIfAborted();
      if (turn === asked) draw(answer);
      return inWords(answer);
    } catch (error) {
      if (isAbort(error)) throw error;
      cards = [];
      fill(body, notice("error", error.message));
      return ""; // the notice is an alert, which announces itself
    }
  }

  function draw(answer) {
    const boxes = boxesOf(answer, (at) => cards[at].focus());
    cards = answer.faces.map((_, at) => {
      const again = async () => {
        announce(await show());
        focus(at);
      };
      const corrections = may("write") ? correctionsFor(context, file, answer, at, again) : null;
      const onLocate = () => {
        boxes[at].focus({ preventScroll: true });
        boxes[at].scrollIntoView({ block: "center", inline: "center" });
      };
      return faceCard(context, answer, at, { preview, corrections, onLocate });
    });
    cards.forEach((card, at) => pointAtEachOther(card, boxes[at]));
    const picture = [stage(preview, answer, boxes), summaryOf(answer)];
    fill(body, sideBySide(picture, [remarksOn(answer), cards]));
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
