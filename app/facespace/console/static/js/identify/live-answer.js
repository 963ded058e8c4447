// The camera's picture, and who is in it.

import { galleryPath, get, isPassing, pause, postPhoto } from "../api.js";
import { choice } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { RECONNECTING, announce, notice } from "../ui/feedback.js";
import { faceBox, faceCrop, stage } from "../ui/photo.js";
import { imageOf } from "../ui/thumbnail.js";
import { inWords, nameOf, sideBySide } from "./answer.js";
import { nextAudience } from "./audience.js";
import { snapshot } from "./camera.js";
import { keepVisits, pictureOf, sightingsIn, visitCard, whatIsKept } from "./sightings.js";

const NEW_FRAMES = 2;
const SECONDS_BETWEEN_FRAMES = 0.2;
const RETRY_SECONDS = 2;
const SOURCE = "the console's camera";

/** Fills `body`, and keeps it up to date until the context's signal is aborted. */
export async function liveAnswer(context, video, body) {
  const { gallery, signal } = context;
  const [boxes, trouble] = [h("div"), h("div", { role: "status" })];
  const cards = h("div", { class: "stack" });
  const hint = h("p", { class: "muted" }, "Looking for faces.");
  const log = logSwitch(gallery);
  const size = () => ({ width: video.videoWidth, height: video.videoHeight });
  const layOut = () =>
    fill(body, sideBySide(stage(video, size(), boxes), [trouble, log.element, hint, cards]));
  video.addEventListener("resize", layOut, { signal }); // a phone was turned
  layOut();

  // By the visit that is shown. A card is drawn once, so it keeps still, and keeps the focus.
  let drawn = new Map();
  async function draw(audience) {
    fill(
      boxes,
      audience.map((person) => person.box && boxOf(person, size())),
    );
    const shown = audience.map((person) => person.shown).filter(Boolean);
    const arrived = shown.filter((visit) => !drawn.has(visit));
    const entry = async (visit) => [
      visit,
      drawn.get(visit) ?? visitCard(context, visit, await visit.picture()),
    ];
    const now = new Map(await Promise.all(shown.map(entry)));
    signal.throwIfAborted();
    for (const [visit, card] of drawn) if (!now.has(visit)) card.remove();
    cards.append(...arrived.map((visit) => now.get(visit)));
    hint.hidden = shown.length > 0;
    if (arrived.length) announce(inWords({ faces: arrived }));
    drawn = now;
  }

  const { features } = await get(galleryPath(gallery, "ready"), { signal });
  const look = features === "pixels" ? lookAtOneFrame : lookAtFrames;
  for (let [audience, shared] = [[], null]; ;) {
    const frames = await nextFrames(video, shared, signal);
    try {
      audience = frames ? nextAudience(audience, await look(context, frames)) : [];
      shared = frames?.at(-1);
      await draw(audience);
      await log.note(audience, frames, signal);
      fill(trouble);
    } catch (error) {
      if (!isPassing(error)) throw error;
      // Whoever stands there now may not be who stood there last.
      [audience, shared] = [[], null];
      await draw(audience);
      const text = error.code === "unreachable" ? `${RECONNECTING}.` : error.message;
      if (!trouble.hasChildNodes()) fill(trouble, notice("warning", text));
      await pause(RETRY_SECONDS, signal);
    }
  }
}

/** The shared frame and the new ones. Nothing while the tab is hidden. */
async function nextFrames(video, shared, signal) {
  const frames = [shared ?? (await snapshot(video))];
  while (frames.length <= NEW_FRAMES) {
    await pause(SECONDS_BETWEEN_FRAMES, signal);
    if (document.hidden) return null;
    frames.push(await snapshot(video));
  }
  return frames;
}

async function lookAtFrames({ gallery, signal }, frames) {
  const { visits } = await sightingsIn(gallery, { image: frames }, { signal, attempts: 1 });
  return visits
    .filter((visit) => visit.last_frame > 0)
    .map((visit) => ({
      visit: { ...visit, picture: () => pictureOf(visit) },
      box: visit.last_frame === frames.length - 1 && visit.sighting.last_box,
      linkBox: visit.first_frame === 0 && visit.sighting.first_box,
    }));
}

/** Pixels can't tell whether two frames show one person, so there a face's place has to do. */
async function lookAtOneFrame({ gallery, signal }, frames) {
  const [frame, options] = [frames.at(-1), { signal, attempts: 1 }];
  const answer = await postPhoto(galleryPath(gallery, "identify"), frame, {}, options);
  return answer.faces.map((face) => ({
    visit: { ...face, picture: async () => faceCrop(await imageOf(frame), face.box, answer) },
    box: face.box,
    linkBox: face.box,
  }));
}

function boxOf({ box, shown }, size) {
  if (!shown) return faceBox(box, size, { name: "…" }, {});
  const tone = shown.subject_id ? "named" : "unknown";
  return faceBox(box, size, { name: nameOf(shown) }, { tone });
}

/** Off at first. While it is on, frames are logged when someone in them has just got an answer. */
function logSwitch(gallery) {
  const kept = whatIsKept(gallery);
  const element = choice(
    { type: "checkbox" },
    "Log these visits",
    `The gallery then keeps ${kept}.`,
  );
  const logged = new WeakSet();
  async function note(audience, frames, signal) {
    const due = audience.filter(
      ({ box, shown, latest }) =>
        box && shown && !logged.has(shown) && shown.subject_id === latest.subject_id,
    );
    if (!element.control.checked || !due.length) return;
    await keepVisits(gallery, { image: frames, source: SOURCE }, { signal });
    for (const { shown } of due) logged.add(shown);
  }
  return { element: kept !== "" && element, note };
}
