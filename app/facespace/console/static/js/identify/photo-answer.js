// One photo and its answer. Each has a place of its own, so a slow answer can't take another's.

import { galleryPath, isAbort, postPhoto } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { announce, notice, waiting } from "../ui/feedback.js";
import { faceCrop, pointAtEachOther, previewOf, stage } from "../ui/photo.js";
import {
  answerSection,
  boxesOf,
  inWords,
  matchCard,
  remarksOn,
  sideBySide,
  summaryOf,
} from "./answer.js";
import { correctionsFor, isSameFace } from "./corrections.js";

// The server's usual search is quick, and may stop at a large face. A person who looks at a photo
// would rather wait for all faces that can be named: those of so many pixels, or in a very large
// photo of this share of its side.
const NAMEABLE_PIXELS = 36;
const NAMEABLE_SHARE = 1 / 120;

/**
 * `show` resolves to the answer, once it is drawn. `focus` moves the keyboard to it, and `refresh`
 * brings a shown answer up to date. `onCorrection` gets this object when the gallery has changed.
 */
export function photoAnswer(context, file, { titled, onCorrection }) {
  const { gallery, may, signal } = context;
  const body = h("div", {}, waiting("Looking for faces"));
  // The picture stays in the page while these change, so it keeps its zoom and its place.
  const [boxLayer, summary, results] = [h("div"), h("div"), h("div", { class: "stack" })];
  let [preview, usual, cards, asked, query] = [null, null, [], 0, {}];

  const identify = () => postPhoto(galleryPath(gallery, "identify"), file, {}, { query, signal });

  async function search() {
    const answer = await identify();
    if (usual) return answer;
    usual = answer;
    const { width, height, min_face_size: searched } = answer;
    const wanted = Math.max(NAMEABLE_PIXELS, Math.ceil(NAMEABLE_SHARE * Math.sqrt(width * height)));
    if (searched <= wanted || searched >= Math.min(width, height)) return answer;
    query = { min_face_size: wanted };
    return identify().catch((error) => {
      if (isAbort(error)) throw error;
      query = {}; // a small server may lack the memory, and the page offers the search again
      return answer;
    });
  }

  /** Resolves to nothing if the photo is refused. */
  async function show() {
    const turn = ++asked;
    try {
      const answer = await search();
      preview ??= await previewOf(gallery, file, answer, signal);
      signal.throwIfAborted();
      if (turn === asked) draw(answer);
      return answer;
    } catch (error) {
      if (isAbort(error)) throw error;
      cards = [];
      fill(body.contains(results) ? results : body, notice("error", error.message));
      fill(boxLayer);
    }
  }

  async function askAgain(options) {
    query = { ...query, ...options };
    announce(inWords(await show()));
    focus();
  }

  async function afterCorrection(at) {
    if (signal.aborted) return; // the user has gone on to another photo
    const now = await show();
    announce(inWords(now));
    focus(at);
    onCorrection(self);
    return now?.faces[at];
  }

  function draw(answer) {
    // Enrolling makes the usual search, so it takes a face's rank in that, and can't reach others.
    const ranks = answer.faces.map((face) =>
      usual.faces.findIndex((each) => isSameFace(each, face)),
    );
    const boxes = boxesOf(answer, (at) => cards[at].focus());
    cards = answer.faces.map((face, at) => {
      const photo = { file, face: ranks[at], crop: () => faceCrop(preview, face.box, answer) };
      const isCorrectable = may("write") && ranks[at] >= 0;
      const corrections = isCorrectable
        ? correctionsFor(context, photo, face, () => afterCorrection(at))
        : null;
      const onLocate = () => {
        boxes[at].focus({ preventScroll: true });
        boxes[at].scrollIntoView({ block: "center", inline: "center" });
      };
      return matchCard(context, answer, at, { preview, corrections, onLocate });
    });
    cards.forEach((card, at) => pointAtEachOther(card, boxes[at]));
    const advice = "To enroll one of the smallest faces, crop the photo to it.";
    fill(boxLayer, boxes);
    fill(summary, summaryOf(answer, askAgain));
    fill(
      results,
      remarksOn(answer, askAgain),
      may("write") && ranks.includes(-1) && notice("info", advice),
      cards,
    );
    if (!body.contains(results))
      fill(body, sideBySide([stage(preview, answer, boxLayer), summary], results));
  }

  const element = answerSection(file, titled, body);
  // A new answer takes the focus without scrolling, which would move the photo off a phone's screen.
  const focus = (at) => (cards[at ?? 0] ?? element).focus({ preventScroll: at === undefined });
  const self = { element, show, focus, refresh: () => usual && show() };
  return self;
}
