// A run's progress, and what became of each file.

import { count, number } from "../format.js";
import { titleOf } from "../people.js";
import { rosterButton } from "../person/roster.js";
import { linkTo, linkToPerson } from "../routes.js";
import { button, buttonRow, linkButton, smallButton } from "../ui/controls.js";
import { fill, h, muted } from "../ui/dom.js";
import { doubtIn } from "../ui/evidence.js";
import { badge, notice, progressBar, withCode } from "../ui/feedback.js";
import { backLink, card, row, rows, sectionHeader } from "../ui/layout.js";
import { pager } from "../ui/paging.js";
import { thumbnail } from "../ui/thumbnail.js";
import { facesIn, pickFace } from "./face-picker.js";
import { enrollAsking } from "./questions.js";

const PAGE_SIZE = 25;
const OUTCOMES = {
  enrolled: { label: "Enrolled", tone: "success" },
  duplicate: { label: "Already there", tone: "" },
  refused: { label: "Refused", tone: "warning" },
};

/** Without `onDismiss`, it is only a report. */
export function runPanel({ gallery, signal }, run, onDismiss) {
  const bar = progressBar(button("Stop", { onclick: () => run.stop() }));
  const status = h("div", { class: "stack answer", tabindex: -1, "aria-live": "polite" });
  const list = outcomeList(run, (outcome) => outcomeRow(run, outcome, signal));
  let [shownState, frame] = [null, null];

  function draw() {
    frame = null;
    bar.update(run.activity, run.progress);
    bar.element.hidden = run.state !== "running";
    const state = `${run.state} ${gainedNothing(run)}`;
    if (state !== shownState) {
      const hadFocus =
        bar.element.contains(document.activeElement) || document.activeElement === document.body;
      fill(status, run.state !== "running" && ending(gallery, run, onDismiss));
      if (shownState && hadFocus) status.focus({ preventScroll: true });
    }
    shownState = state;
    list.draw();
  }
  run.addEventListener("change", () => (frame ??= requestAnimationFrame(draw)), { signal });
  draw();
  const { person, title } = run;
  const back = person && backLink(`Back to ${titleOf(person)}`, linkToPerson(gallery, person));
  return [back, card(title, bar.element, status, list.element)];
}

/** Accounts for the files that get no row. It takes the fields of an import's plan or result. */
export function leftOut({ ignored, unplaced, unnamed_folders: unnamed, erased }) {
  const sentences = [
    ignored && `Left out, as no photo: ${count(ignored, "file")}.`,
    unplaced && `Left out, as above that depth: ${count(unplaced, "file")}.`,
    unnamed?.length && `Left out, as still unnamed: ${count(unnamed.length, "folder")}.`,
    erased && `Erased since, and no longer listed: ${count(erased, "file")}.`,
  ].filter(Boolean);
  return sentences.length > 0 && muted(sentences.join(" "));
}

const gainedNothing = ({ counts }) => !counts.enrolled && !counts.duplicate;

function ending(gallery, run, onDismiss) {
  if (run.state === "interrupted") {
    const kept = "What was enrolled is kept, and is not added twice.";
    return [
      run.error ? notice("error", run.error.message) : notice("info", `Stopped. ${kept}`),
      buttonRow(
        run.canResume && button("Carry on", { kind: "primary", onclick: () => run.start() }),
        onDismiss && button("Start over", { onclick: onDismiss }),
      ),
    ];
  }
  const summary = gainedNothing(run)
    ? !run.omitted.erased && "No photo was enrolled; each row says why."
    : "Enrolled photos count at once; no training is needed.";
  const findings = notice(
    "warning",
    `Among these photos, ${count(run.findings, "possible mix-up")} came up.`,
    linkButton("Check the mix-ups", linkTo(gallery, "audit"), { kind: "small" }),
  );
  const hasGained = !gainedNothing(run);
  const actions = onDismiss && [
    hasGained && rosterButton(gallery),
    button("Enroll more", { onclick: onDismiss }),
    hasGained && linkButton("Identify a photo", linkTo(gallery, "identify"), { kind: "primary" }),
  ];
  return [
    sectionHeader("Finished", summary, actions),
    leftOut(run.omitted),
    run.findings > 0 && findings,
  ];
}

function outcomeList(run, drawRow) {
  let [filter, offset] = [null, 0];
  const drawn = new WeakMap();
  const rowOf = (outcome) =>
    drawn.get(outcome) ?? drawn.set(outcome, drawRow(outcome)).get(outcome);
  const list = rows("Outcomes");
  const show = (newFilter, newOffset) => {
    [filter, offset] = [newFilter, newOffset];
    draw();
  };
  const pages = pager(PAGE_SIZE, (start) => show(filter, start));
  const tallies = Object.entries(OUTCOMES).map(([kind, { label, tone }]) => {
    const figure = h("strong");
    const onclick = () => show(filter === kind ? null : kind, 0);
    return {
      kind,
      figure,
      element: h("button", { class: `tally ${tone}`, onclick }, figure, " ", label),
    };
  });

  function draw() {
    const groups = Object.groupBy(run.outcomes, ({ outcome }) => outcome);
    const of = (kind) => groups[kind] ?? [];
    const { counts } = run;
    for (const { kind, figure, element } of tallies) {
      figure.textContent = number(counts[kind] ?? 0);
      element.ariaPressed = String(filter === kind);
    }
    // Refusals come first in the end. Until then rows keep their places under the pointer.
    const all =
      run.state === "running" ? run.outcomes : ["refused", "enrolled", "duplicate"].flatMap(of);
    const listed = filter ? of(filter) : all;
    if (offset >= listed.length) offset = 0;
    const wanted = listed.slice(offset, offset + PAGE_SIZE).map(rowOf);
    const hadFocus = list.contains(document.activeElement);
    const onlyGrew = [...list.children].every((child, at) => child === wanted[at]);
    if (onlyGrew) list.append(...wanted.slice(list.children.length));
    else fill(list, wanted);
    // When a face has been picked, its button goes, and the keyboard moves on to the next.
    if (hadFocus && !list.contains(document.activeElement)) list.querySelector("button")?.focus();
    pages.update(offset, listed.length);
  }
  const header = h(
    "div",
    { class: "tallies" },
    tallies.map(({ element }) => element),
  );
  return { element: [header, list, pages.element], draw };
}

function outcomeRow(run, outcome, signal) {
  const { label, tone } = OUTCOMES[outcome.outcome];
  const { file, evidence } = outcome;
  const isCrowded = outcome.code === "multiple_faces";

  async function decide() {
    const context = { gallery: run.gallery, signal };
    const faces = await facesIn(context, file);
    const face = isCrowded ? await pickFace(faces, outcome) : 0;
    if (face === undefined) return;
    const photo = { file, face, crop: () => faces.cropOf(face) };
    const reply = await enrollAsking(context, photo, run.personOf(outcome), evidence);
    if (reply) run.amend(outcome, reply);
  }
  const advice = file
    ? "The photo shows several faces."
    : "The photo shows several faces. Give it on its own, outside the zip, to pick one.";
  const detail = isCrowded ? advice : outcome.detail && withCode(outcome.detail);
  const why = evidence ? doubtIn(evidence) : detail;
  return row(
    outcome.image && thumbnail(run.gallery, outcome.image, signal),
    outcome.path,
    [outcome.subject ?? "Known stranger", why && [" · ", why]],
    file && smallButton(isCrowded ? "Pick the face" : "Compare", decide),
    badge(label, tone),
  );
}
