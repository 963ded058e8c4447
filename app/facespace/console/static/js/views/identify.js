import { isAbort, takingTurns } from "../api.js";
import { inWords } from "../identify/answer.js";
import { openCamera, snapshot } from "../identify/camera.js";
import { CLIP_TYPES, clipAnswer, isClip } from "../identify/clip-answer.js";
import { liveAnswer } from "../identify/live-answer.js";
import { photoAnswer } from "../identify/photo-answer.js";
import { linkTo, remember } from "../routes.js";
import { session } from "../session.js";
import { button, buttonRow, linkButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { announce, notice, waiting } from "../ui/feedback.js";
import { PHOTO_TYPES, acceptFiles, dropZone, fileButton } from "../ui/files.js";
import { pageHeader } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";

const PHOTOS_ON_A_PAGE = 10;

// The photos that were shown last. They are in memory only, and are identified afresh.
let kept = null;

export function identifyView(context) {
  const { gallery, may } = context;
  const body = h("div", { class: "stack" });
  const toolbar = buttonRow();
  const nextTurn = takingTurns(context.signal);

  function onFiles(given) {
    remember({ offset: 0 });
    const files = given.map(({ file }) => file);
    if (files.length) begin(showPhotos, files);
  }
  const sources = () => [
    fileButton(
      "Choose a photo",
      { kind: "primary", icon: "photo", input: { multiple: true, accept: PHOTO_TYPES } },
      onFiles,
    ),
    fileButton("Choose a clip", { icon: "clip", input: { accept: CLIP_TYPES } }, onFiles),
    button("Use the camera", { icon: "camera", onclick: () => void begin(showCamera) }),
  ];

  /** Ends what was going on, the camera included, and starts the next thing. */
  async function begin(show, ...details) {
    const signal = nextTurn();
    try {
      await show(signal, ...details);
    } catch (error) {
      if (!signal.aborted && !isAbort(error)) begin(showStart, error);
    }
  }

  function showStart(_, error) {
    fill(toolbar);
    fill(
      body,
      error && notice("error", error.message),
      gallery.subject_count === 0 &&
        notice(
          "info",
          "Nobody is enrolled yet, so every face will be unknown.",
          linkButton("Enroll people", linkTo(gallery, "enroll"), { kind: "small" }),
        ),
      dropZone(
        "Drop photos here",
        "Or paste one, or drop a clip. Every face is looked up.",
        sources(),
      ),
    );
  }

  async function showPhotos(signal, files) {
    keep(files);
    const titled = files.length > 1;
    let answers;
    // A correction of one photo may change what the others are answered.
    const onCorrection = (own) => answers.forEach((each) => each === own || each.refresh?.());
    const list = pagedList(signal, {
      from: files,
      pageSize: PHOTOS_ON_A_PAGE,
      each: (file, signal) =>
        (isClip(file) ? clipAnswer : photoAnswer)({ ...context, signal }, file, {
          titled,
          onCorrection,
        }),
      draw(shown) {
        answerInTurn((answers = shown));
        return h(
          "div",
          { class: "stack" },
          shown.map(({ element }) => element),
        );
      },
    });
    fill(toolbar, sources());
    fill(body, list.element);
    await list.show();
  }

  async function showCamera(signal) {
    keep(null);
    fill(body, waiting("Waiting for the camera"));
    const video = await openCamera(signal);
    const take = async () => onFiles([{ file: await snapshot(video) }]);
    const shutter = button("Take a photo", { kind: "primary", icon: "camera", onclick: take });
    fill(toolbar, shutter, button("Stop the camera", { onclick: () => begin(showStart) }));
    shutter.focus();
    await liveAnswer({ ...context, signal }, video, body);
  }

  acceptFiles(onFiles, context.signal);
  if (kept && kept.id === history.state?.photos) begin(showPhotos, kept.files);
  else begin(showStart);
  const promise = may("write")
    ? "A photo is stored only if you add it to the gallery."
    : "The photo is not stored.";
  return [pageHeader("Identify", `See who is in a photo. ${promise}`, toolbar), body];
}

async function answerInTurn(answers) {
  const sentences = [];
  for (const answer of answers) {
    sentences.push(inWords(await answer.show()));
    if (answer === answers[0]) answer.focus();
  }
  announce(sentences.join(" "));
}

/** The photos belong to this entry of the history, so Back finds them, and the menu doesn't. */
function keep(files) {
  kept = files && { id: Math.random(), files };
  history.replaceState(kept && { photos: kept.id }, "");
}

session.addEventListener("change", () => (kept = null));
