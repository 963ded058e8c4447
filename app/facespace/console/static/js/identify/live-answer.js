// The camera's picture, and who is in it.

import { galleryPath, get, isPassing, pause, postPhoto } from "../api.js";
import { choice } from "../ui/controls.js";
import { fill, h, muted } from "../ui/dom.js";
import { RECONNECTING, announce, notice } from "../ui/feedback.js";
import { faceBox, faceCrop, stage } from "../ui/photo.js";
import { imageOf } from "../ui/thumbnail.js";
import { inWords, nameOf, sideBySide } from "./answer.js";
import { snapshot } from "./camera.js";
import { offerOfLog, sightingCard, whatIsKept } from "./sightings.js";
import { openStream } from "./stream.js";

const SECONDS_BETWEEN_FRAMES = 0.2;
// A face is often missed for a moment, and its card shouldn't blink.
const FRAMES_MISSED = 5;
const RETRY_SECONDS = 2;
const SOURCE = "the console's camera";

/** Fills `body`, and keeps it up to date until the context's signal is aborted. */
export async function liveAnswer(context, video, body) {
  const { gallery, signal } = context;
  const [boxes, trouble] = [h("div"), h("div", { role: "status" })];
  const cards = h("div", { class: "stack" });
  const hint = muted("Looking for faces.");
  const { features } = await get(galleryPath(gallery, "ready"), { signal });
  const kept = features === "pixels" ? "" : whatIsKept(gallery);
  const log = choice({ type: "checkbox" }, "Log these visits", `The gallery then keeps ${kept}.`);
  const size = () => ({ width: video.videoWidth, height: video.videoHeight });
  const beside = [trouble, kept !== "" && log, hint, cards, offerOfLog(context)];
  const layOut = () => fill(body, sideBySide(stage(video, size(), boxes), beside));
  video.addEventListener("resize", layOut, { signal }); // a phone was turned
  layOut();

  // By person. A card is drawn once for each answer, so it keeps still, and keeps the focus.
  const drawn = new Map();
  async function draw(faces, frame) {
    const decided = faces.filter(isDecided);
    const arrived = decided.filter((face) => drawn.get(keyOf(face))?.says !== verdictOf(face));
    const picture = arrived.length > 0 && (await imageOf(frame));
    signal.throwIfAborted();
    fill(
      boxes,
      faces.map((face) => boxOf(face, size())),
    );
    for (const face of arrived) {
      const card = sightingCard(context, face, faceCrop(picture, face.box, size()));
      drawn.get(keyOf(face))?.card.remove();
      drawn.set(keyOf(face), { card, says: verdictOf(face) });
      cards.append(card);
    }
    for (const [key, entry] of drawn) {
      entry.missed = decided.some((face) => keyOf(face) === key) ? 0 : entry.missed + 1;
      if (frame && entry.missed <= FRAMES_MISSED) continue;
      entry.card.remove();
      drawn.delete(key);
    }
    hint.hidden = drawn.size > 0;
    if (arrived.length) announce(inWords({ faces: arrived }));
  }

  async function waitOut(error) {
    // A tied key is refused its gallery's old name. An ordinary request finds out the new one.
    if (error.status === 403) await get(galleryPath(gallery, "ready"), { signal });
    else if (!isPassing(error)) throw error;
    await draw([]); // whoever stands there now may not be who stood there last
    const text = endsStream(error) ? `${RECONNECTING}.` : error.message;
    if (!trouble.hasChildNodes()) fill(trouble, notice("warning", text));
    await pause(RETRY_SECONDS, signal);
  }

  /** Until the choice to log changes, or the connection fails. A busy server keeps the stream. */
  async function follow(signal) {
    const keep = log.control.checked;
    const facesIn = (features === "pixels" ? frameByFrame : onStream)(gallery, keep, signal);
    while (log.control.checked === keep) {
      const next = pause(SECONDS_BETWEEN_FRAMES);
      const frame = document.hidden ? null : await snapshot(video);
      try {
        await draw(frame ? await facesIn(frame) : [], frame);
        fill(trouble);
      } catch (error) {
        await waitOut(error);
        if (endsStream(error)) return;
      }
      signal.throwIfAborted();
      await next;
    }
  }

  for (;;) {
    const connection = new AbortController();
    await follow(AbortSignal.any([signal, connection.signal])).finally(() => connection.abort());
  }
}

function onStream(gallery, keep, signal) {
  const answerTo = openStream(gallery, { keep, source: SOURCE, rotate: 0 }, signal);
  const figures = new Map();
  return async (frame) => {
    const { faces, visits } = await answerTo(frame);
    for (const visit of visits) if (visit.subject_id) figures.set(visit.subject_id, visit);
    return faces.map((face) => ({ ...figures.get(face.subject_id), ...face }));
  };
}

/** Pixels can't tell whether two frames show one person, so there each frame has its own answer. */
const frameByFrame = (gallery, _, signal) => async (frame) => {
  const path = galleryPath(gallery, "identify");
  const { faces } = await postPhoto(path, frame, {}, { signal, attempts: 1 });
  return faces.map((face, visitor) => ({ ...face, visitor }));
};

const endsStream = ({ code, status }) => code === "unreachable" || status === 403;

const isDecided = (face) => face.subject !== null || face.reason !== null;

const keyOf = (face) => face.subject_id ?? face.visitor;

/** Everything that a card says, apart from the score and the picture, which vary all the time. */
const verdictOf = (face) => JSON.stringify([face.subject, face.display_name, face.reason]);

function boxOf(face, size) {
  if (!isDecided(face)) return faceBox(face.box, size, { name: "…" }, {});
  const tone = face.subject_id ? "named" : "unknown";
  return faceBox(face.box, size, { name: nameOf(face) }, { tone });
}
