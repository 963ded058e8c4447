// A logged visit as a card, which asks whose it is and takes the answer by button or key.

import { galleryPath, get } from "../api.js";
import { hours, timeZone } from "../format.js";
import { explanation } from "../identify/answer.js";
import { personIn, titleOf } from "../people.js";
import { button, buttonRow, iconButton } from "../ui/controls.js";
import { h, muted } from "../ui/dom.js";
import { badge, toast } from "../ui/feedback.js";
import { personLink } from "../ui/layout.js";
import { lazyFace, portrait, thumbnail } from "../ui/thumbnail.js";
import { answersFor } from "./answers.js";

const STEPS = { ArrowRight: 1, j: 1, ArrowLeft: -1, k: -1 };

const shownIn = (list) => [...list.querySelectorAll(".visit")].filter((c) => c.checkVisibility());

/**
 * Returns a function from visits to their cards by id. A card that has not changed is used again,
 * picture and all. `refresh` draws the list anew.
 */
export function visitCards(context, refresh) {
  let drawn = new Map();

  /** Moves on to the next question, so that a day is reviewed without the mouse. */
  async function answered(card, outcome) {
    const list = card.closest("main");
    const cards = list ? shownIn(list) : [];
    const place = cards.indexOf(card);
    const later = [...cards.slice(place + 1), ...cards.slice(0, place + 1).reverse()];
    await refresh();
    toast(...outcome);
    const left = later.map(({ id }) => document.getElementById(id)).filter(Boolean);
    const next = left.find((each) => each.matches(".question")) ?? document.getElementById(card.id);
    (next ?? left[0] ?? document.querySelector("h1")).focus();
  }

  return (visits) => {
    // A card that is moved to the new list, or drawn again, loses the focus.
    const focused = document.activeElement;
    const { id } = focused.closest(".visit") ?? {};
    const refocus = () => (focused.isConnected ? focused : document.getElementById(id));
    queueMicrotask(() => refocus()?.focus({ preventScroll: true }));
    const keyOf = (visit) =>
      timeZone() + JSON.stringify(visit, (name, value) => name !== "score" && value);
    const cardOf = (visit) => drawn.get(keyOf(visit)) ?? visitCard(context, visit, answered);
    drawn = new Map(visits.map((visit) => [keyOf(visit), cardOf(visit)]));
    return new Map(visits.map((visit) => [visit.id, drawn.get(keyOf(visit))]));
  };
}

function visitCard(context, visit, answered) {
  const { gallery, signal } = context;
  const mayAnswer = context.may("write");
  const person = personIn(visit);
  const likely = mayAnswer && visit.suggestion && personIn(visit.suggestion);
  const isQuestion = mayAnswer && !person && visit.has_picture && visit.reason !== "known_stranger";
  function face() {
    const path = galleryPath(gallery, "visits", visit.id, "picture");
    if (visit.has_picture) return lazyFace(() => get(path, { signal }), signal);
    if (person && !visit.image_id) return portrait(gallery, person, signal);
    return thumbnail(gallery, visit.image_id, signal);
  }

  function control({ label, key, kind = "", run }) {
    const onclick = () => run().then((outcome) => outcome && answered(card, outcome));
    const element = button(label, { kind: `small ${kind}`, "aria-keyshortcuts": key, onclick });
    if (key) element.append(h("kbd", { "aria-hidden": "true" }, key));
    return element;
  }
  const answers = buttonRow(mayAnswer && answersFor(context, visit, face).map(control));
  answers.hidden = !isQuestion;
  const toggle = iconButton("Correct this visit", "edit", {
    needs: "write",
    "aria-expanded": "false",
    onclick() {
      answers.hidden = !answers.hidden;
      toggle.ariaExpanded = String(!answers.hidden);
    },
  });

  const question = likely ? `Is this ${titleOf(likely)}?` : "Who is this?";
  const nameless = isQuestion ? question : "Unknown";
  const title = person ? personLink(gallery, person) : nameless;
  const note = person ? !visit.box && "Logged by hand." : !likely && explanation(visit);
  const card = h(
    "li",
    { id: `visit-${visit.id}`, class: "visit", tabindex: -1 },
    face(),
    h(
      "div",
      {},
      h("strong", {}, title),
      muted(hours(visit.started_at, visit.ended_at)),
      note && h("small", {}, note),
      person && visit.image_id && badge("Learned", "success"),
    ),
    likely ? portrait(gallery, likely, signal) : !isQuestion && toggle,
    answers,
  );
  card.classList.toggle("question", isQuestion);
  card.classList.toggle("pictured", Boolean(visit.has_picture || visit.image_id));
  return card;
}

/** A key answers for the card that has the focus. Without one, it goes to the first question. */
export function listenToKeys(list, signal) {
  function onKey(event) {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const isElsewhere = event.target.closest("input, select, dialog");
    if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
    const [cards, card] = [shownIn(list), event.target.closest(".visit")];
    const answerIn = (parent) =>
      [...parent.querySelectorAll("[aria-keyshortcuts]")].find(
        (each) => each.ariaKeyShortcuts.toLowerCase() === key,
      );
    if (!(key in STEPS) && !answerIn(list)) return;
    event.preventDefault();
    if (!card) (cards.find((each) => each.matches(".question")) ?? cards[0])?.focus();
    else if (key in STEPS) cards[cards.indexOf(card) + STEPS[key]]?.focus();
    else if (!event.repeat && !card.querySelector("[aria-busy]")) answerIn(card)?.click();
  }
  addEventListener("keydown", onKey, { signal });
}
