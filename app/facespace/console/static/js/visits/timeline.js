// The log by day and source, in the chosen time zone. New visits appear as they happen.

import { galleryPath, get, isAbort } from "../api.js";
import { count, dayName, dayOf, days } from "../format.js";
import { inWords } from "../identify/answer.js";
import { personPath, titleOf } from "../people.js";
import { goTo, linkTo, linkToVisits } from "../routes.js";
import { button, csvButton, linkButton, smallButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { announce, emptyState, notice } from "../ui/feedback.js";
import { filterBar, menuFilter, periodFilters } from "../ui/filters.js";
import { pagedList } from "../ui/paging.js";
import { askForPerson } from "../ui/person-chooser.js";
import { keepFresh } from "../ui/polling.js";
import { checkInButton, sourceFilter } from "./log.js";
import { listenToKeys, visitCards } from "./review.js";
import { offerToKeep, switchedOff } from "./switched-off.js";

const PAGE_SIZE = 48;
// Below the minute after which proxies commonly give up on a request.
const WAIT_SECONDS = 25;
// Keeps a busy door from redrawing the page without end.
const REST_SECONDS = 0.5;
const MOST_AT_ONCE = 1000;
const NAMES = [
  ["", "Everyone"],
  ["false", "Without a name"],
  ["true", "With a name"],
];
const NO_FACES = "Nameless visits have no picture, so they can't teach the gallery this camera.";

export async function timelineTab(context) {
  const { gallery, query, signal } = context;
  if (!gallery.keep_visits_days) {
    const content = switchedOff(context, {
      icon: "visits",
      title: "No log is kept",
      text: "With a log, each visit that a camera sees appears here as it happens.",
    });
    return { text: "Who came, and when.", content };
  }
  const path = galleryPath(gallery, "visits");
  const personId = query.get("person");
  const person = personId && (await get(personPath(gallery, { id: personId }), { signal }));

  const source = sourceFilter(context);
  const named = !person && menuFilter("Who", "named", NAMES);
  const filters = filterBar(() => list.show(0), periodFilters(), source.element, named);
  const filter = () => ({ ...filters.query(), ...(person && { subject_id: person.id }) });

  const [news, connection] = [h("div"), h("div", { role: "status" })];
  const tally = h("p", { class: "muted", tabindex: -1 });
  const cardsOf = visitCards(context, refresh);
  const unfolded = new Set();
  let unseen = 0;
  const list = pagedList(signal, {
    from: path,
    query: () => ({ ...filter(), order: "time" }),
    pageSize: PAGE_SIZE,
    draw(visits, total) {
      if (list.isOnFirstPage()) showUnseen(0);
      tally.textContent = count(total, "visit");
      return total ? byDay(visits, cardsOf(visits), unfolded) : nothingFor(filter());
    },
  });

  function showUnseen(now) {
    unseen = now;
    const show = smallButton("Show the newest", () => list.show(0).then(() => tally.focus()));
    fill(news, unseen > 0 && notice("info", `${count(unseen, "new visit")}.`, show));
  }

  /** The list is also drawn anew if no visit comes, since old ones change without a sign. */
  async function follow(mayWait) {
    const query = { after: newest, wait: mayWait ? WAIT_SECONDS : 0, limit: MOST_AT_ONCE };
    const { items: visits } = await get(path, { query, signal, attempts: 1 });
    source.offer(visits.map((visit) => visit.source));
    const wanted = visits.filter((visit) => passes(visit, filter()));
    // An older page stays as it is, or its cards would move while they are read. So does a page
    // under the pointer, where a click could else answer for another face.
    const isInUse = list.element.querySelector(".question:hover") && !isTouched();
    if (list.isOnFirstPage() && !isInUse) await refresh();
    else if (wanted.length) showUnseen(unseen + wanted.length);
    if (wanted.length) announce(`Just seen: ${inWords({ faces: wanted })}`);
    newest = visits.at(-1)?.id ?? newest;
  }

  async function refresh() {
    await list.show().catch((error) => {
      if (signal.aborted || !isAbort(error)) throw error; // otherwise the user has turned the page
    });
  }

  // Before the list is read, so that no visit falls between the two.
  let newest = (await get(path, { query: { limit: 1 }, signal })).items[0]?.id ?? 0;
  await list.show();
  listenToKeys(list.element, signal);
  const onTrouble = (warning) => fill(connection, warning);
  keepFresh(signal, { seconds: REST_SECONDS, refresh: follow, onTrouble });

  const onlyOne = () =>
    askForPerson(context, {
      title: "Whose visits?",
      action: "Show their visits",
      newcomers: "refused",
      submit: (who) => goTo(linkToVisits(gallery, who)),
    });
  const whose = person
    ? linkButton("Everyone's visits", linkTo(gallery, "visits"))
    : button("One person", { icon: "search", onclick: onlyOne });
  return {
    title: person ? `Visits of ${titleOf(person)}` : "Visits",
    text: `New ones appear as they happen, and are kept for ${days(gallery.keep_visits_days)}.`,
    actions: [checkInButton(context, filters), whose, csvButton(`${path}.csv`, filter)],
    content: [
      filters.element,
      tally,
      !gallery.keep_unknown_days && offerToKeep(context, NO_FACES),
      connection,
      news,
      list.element,
    ],
  };
}

/** On a touch screen, whatever was tapped last stays hovered. */
const isTouched = () => matchMedia("(hover: none)").matches;

const passes = (visit, { subject_id: personId, named, source, since, until }) =>
  [undefined, visit.subject_id].includes(personId) &&
  [undefined, String(visit.subject !== null)].includes(named) &&
  [undefined, visit.source].includes(source) &&
  !(dayOf(visit.ended_at) < since || dayOf(visit.started_at) > until);

/** `unfolded` holds the days whose unclear faces the user has opened. */
function byDay(visits, cards, unfolded) {
  const grid = (some) =>
    h(
      "ul",
      { class: "visits", "aria-label": "Visits" },
      some.map((visit) => cards.get(visit.id)),
    );
  const bySource = (some) =>
    [...Map.groupBy(some, (visit) => visit.source)].map(([source, own]) => [
      h("h3", {}, source ?? "No source given"),
      grid(own),
    ]);
  function section([day, own]) {
    const kindOf = (visit) => (visit.reason === "poor_quality" ? "unclear" : "clear");
    const { clear = [], unclear } = Object.groupBy(own, kindOf);
    const ontoggle = ({ target }) => (target.open ? unfolded.add(day) : unfolded.delete(day));
    const fold = () => [h("summary", {}, count(unclear.length, "unclear face")), bySource(unclear)];
    return h(
      "section",
      { class: "day" },
      h("h2", {}, day === dayOf() ? "Today" : dayName(day, "full")),
      bySource(clear),
      unclear && h("details", { open: unfolded.has(day), ontoggle }, fold()),
    );
  }
  return [...Map.groupBy(visits, (visit) => dayOf(visit.ended_at))].map(section);
}

const nothingFor = ({ tz: _, ...filter }) =>
  emptyState({
    icon: "visits",
    title: Object.keys(filter).length ? "No such visits" : "No visits yet",
    text: "They appear here as they happen. To follow a camera, run `facespace watch`, or log from the camera on the Identify page.",
  });
