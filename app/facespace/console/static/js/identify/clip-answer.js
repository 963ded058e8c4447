// One clip and its answer: a card for each person who appears in it.

import { galleryPath, isAbort, post, requireSendable } from "../api.js";
import { clockTime, count, exactMoment, people } from "../format.js";
import { linkTo } from "../routes.js";
import { buttonRow, choice, linkButton, smallButton } from "../ui/controls.js";
import { showDialog } from "../ui/dialog.js";
import { fill, h, muted } from "../ui/dom.js";
import { announce, notice, progressBar, waiting } from "../ui/feedback.js";
import { answerSection, inWords, sideBySide } from "./answer.js";
import { photoAnswer } from "./photo-answer.js";
import { offerOfLog, pictureOf, portraitOf, sightingCard, whatIsKept } from "./sightings.js";

const MAX_MEGABYTES = 200;
const SOURCE = "a clip in the console";
const NOTHING_LOGGED =
  "Nothing was logged. The clip may be older than the gallery keeps, or show nobody whom it keeps.";
const ENDINGS = [
  ..."mp4 m4v mov mkv webm mpg mpeg mts m2ts ts avi mjpg mjpeg 3gp".split(" "),
  ..."264 265 h264 h265 hevc dav flv asf wmv".split(" "),
];

// What was stored of each clip that this tab has logged. Another time would repeat its visits.
const logged = new Map();

export const CLIP_TYPES = ["video/*", ...ENDINGS.map((ending) => `.${ending}`)].join();

export const isClip = ({ type, name }) =>
  type.startsWith("video/") || ENDINGS.includes(name.split(".").at(-1).toLowerCase());

/** Like `photoAnswer`. The answer's `faces` are the clip's visits. */
export function clipAnswer(context, file, { titled, onCorrection }) {
  const { gallery, signal } = context;
  const body = h("div", {}, waiting("Waiting to send the clip"));
  const path = galleryPath(gallery, "visits");
  let cards = [];

  async function show() {
    const bar = progressBar();
    function onUpload(share) {
      bar.update("Sending the clip", share);
      if (share === 1) fill(body, waiting("Following the faces"));
    }
    try {
      await requireSendable(file, "A clip", MAX_MEGABYTES);
      onUpload(0);
      fill(body, h("div", { class: "card" }, bar.element));
      const query = { keep: false, include: "sighting" };
      const answer = await post(path, { form: { video: file }, query, signal, onUpload });
      await draw(answer, await playerOf(file, signal));
      return { faces: answer.visits };
    } catch (error) {
      if (isAbort(error)) throw error;
      cards = [];
      fill(body, notice("error", error.message));
    }
  }

  async function draw({ frames, visits, detail }, player) {
    cards = await Promise.all(visits.map((visit) => cardOf(visit, player)));
    signal.throwIfAborted();
    const named = visits.filter((visit) => visit.subject_id).length;
    const found = `${people(visits.length)}, ${named} named`;
    const summary = h("p", { class: "muted summary" }, `${found} · ${count(frames, "frame")}`);
    const offer = visits.length > 0 && offerToLog(visits, player);
    const results = [detail && notice("warning", detail), cards, offer, offerOfLog(context)];
    const unplayable = notice("info", "This browser can't play the clip, but the server read it.");
    fill(body, sideBySide([player ?? unplayable, summary], results));
  }

  async function cardOf(visit, player) {
    const { first_seconds: first, last_seconds: last, best_seconds: best } = visit.sighting;
    const times = [...new Set([first, last].map(clockTime))].join(" – ");
    function seek() {
      player.pause();
      player.currentTime = best;
      player.scrollIntoView({ block: "nearest" });
    }
    return sightingCard(
      context,
      visit,
      await pictureOf(visit),
      muted(`Seen at ${times}`),
      buttonRow(
        player && smallButton("Show in the clip", seek),
        context.may("write") && smallButton("Correct or enroll", () => void correct(visit)),
      ),
    );
  }

  /** The person's best frame is a photo like any other. */
  async function correct(visit) {
    let isStale = false;
    async function renew() {
      if (isStale) return;
      isStale = true;
      await closed;
      onCorrection();
      announce(inWords(await show()));
      focus();
    }
    const photo = photoAnswer(context, portraitOf(visit), { titled: false, onCorrection: renew });
    const closed = showDialog("Their best frame", photo.element, { wide: true });
    await photo.show();
  }

  function offerToLog(visits, player) {
    // A file is last changed when its recording ends.
    const lengths = [player?.duration, ...visits.map((visit) => visit.sighting.last_seconds)];
    const seconds = Math.max(...lengths.filter(Number.isFinite));
    const began = new Date(Math.min(file.lastModified, Date.now()) - 1000 * seconds).toISOString();
    const ownTime = choice(
      { type: "checkbox", checked: true },
      `At the file's own time, ${exactMoment(began)}`,
      "Otherwise, as if the clip had just ended.",
    );
    const key = JSON.stringify([gallery.created_at, file.name, file.size, file.lastModified]);
    const review = linkButton("Review them", linkTo(gallery, "visits"), { kind: "small" });
    const success = () => notice("success", logged.get(key), review);
    async function keep() {
      const recorded_at = ownTime.control.checked ? began : undefined;
      const answer = await post(path, { form: { video: file, source: SOURCE, recorded_at } });
      const stored = answer.visits.filter((visit) => visit.id || visit.has_picture);
      if (!stored.length) return fill(outcome, notice("error", NOTHING_LOGGED));
      const what = stored[0].id ? "visit" : "unknown face";
      logged.set(key, `Logged ${count(stored.length, what)} of this clip.`);
      fill(offer, success());
      announce(logged.get(key));
      review.focus();
    }
    const kept = whatIsKept(gallery);
    const control = smallButton("Log these visits", keep);
    const outcome = h("div");
    const question = [
      notice("info", `Nothing was stored. Logging keeps ${kept}.`, control),
      ownTime,
    ];
    const offer = h("div", { class: "stack" }, logged.has(key) ? success() : [question, outcome]);
    return kept !== "" && offer;
  }

  const element = answerSection(file, titled, body);
  const focus = () => (cards[0] ?? element).focus({ preventScroll: true });
  return { element, show, focus };
}

/** Resolves to nothing if the browser lacks the clip's format. */
function playerOf(file, signal) {
  // Untyped, so that the address can never be opened as a page of this origin.
  const src = URL.createObjectURL(file.slice(0, file.size, "application/octet-stream"));
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  return new Promise((resolve) => {
    const video = h("video", {
      class: "clip",
      src,
      controls: true,
      playsinline: true,
      preload: "metadata",
      "aria-label": "The clip",
      onloadedmetadata: () => resolve(video.videoWidth ? video : null),
      onerror: () => resolve(null),
    });
  });
}
