// The log by day and source, in local time. New visits appear as they happen.

import { galleryPath, get, isAbort, post } from "../api.js";
import { count, dayName, days } from "../format.js";
import { inWords } from "../identify/answer.js";
import { fieldsFor, personPath, titleOf } from "../people.js";
import { goTo, linkTo, linkToVisits, remember } from "../routes.js";
import { button, buttonRow, linkButton, select } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { download, fill, h } from "../ui/dom.js";
import { RECONNECTING, announce, emptyState, notice, toast } from "../ui/feedback.js";
import { pagedList } from "../ui/paging.js";
import { personChooser } from "../ui/person-chooser.js";
import { followVisits, newestVisitId } from "./following.js";
import { listenToKeys, visitCards } from "./review.js";
import { offerSourcesIn } from "./sources.js";
import { offerToKeep, switchedOff } from "./switched-off.js";

const PAGE_SIZE = 48;
// Calendar days, today included.
const PERIODS = [
  ["", "Any time"],
  ["1", "Today"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
];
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
  const path = (...parts) => galleryPath(gallery, "visits", ...parts);
  const personId = query.get("person");
  const person = personId && (await get(personPath(gallery, { id: personId }), { signal }));

  const menu = (label, param, options) =>
    select(options, query.get(param), {
      "aria-label": label,
      onchange({ target }) {
        remember({ [param]: target.value });
        list.show(0);
      },
    });
  const period = menu("Period", "days", PERIODS);
  const named = menu("Who", "named", NAMES);
  const source = menu("Source", "source", [["", "Every source"]]);
  const offerSources = offerSourcesIn(source, context);
  const filter = () => ({
    ...(person && { subject_id: person.id }),
    ...(named.value && { named: named.value }),
    ...(source.value && { source: source.value }),
    ...(period.value && { since: startOfDay(1 - period.value).toISOString() }),
  });
  const isWanted = (visit) =>
    (!person || visit.subject_id === person.id) &&
    ["", String(visit.subject !== null)].includes(named.value) &&
    ["", visit.source].includes(source.value);

  const [news, connection] = [h("div"), h("div", { role: "status" })];
  const total = h("p", { class: "muted" });
  const cardsOf = visitCards(context, refresh);
  const unfolded = new Set();
  let [isOnFirstPage, unseen] = [true, 0];
  const list = pagedList({
    pageSize: PAGE_SIZE,
    signal,
    async load(page, signal) {
      isOnFirstPage = page.offset === 0;
      const found = await get(path(), { query: { ...filter(), ...page, order: "time" }, signal });
      total.textContent = count(found.total, "visit");
      if (isOnFirstPage) showUnseen(0);
      return found;
    },
    draw: (visits) =>
      visits.length ? byDay(visits, cardsOf(visits), unfolded) : nothingFor(filter()),
  });

  function showUnseen(now) {
    unseen = now;
    const toNewest = () => list.show(0).then(() => period.focus());
    const show = button("Show the newest", { kind: "small", onclick: toNewest });
    fill(news, unseen > 0 && notice("info", `${count(unseen, "new visit")}.`, show));
  }

  /** An older page stays as it is, or its cards would move while they are read. */
  async function onVisits(visits) {
    offerSources(visits.map((visit) => visit.source));
    const wanted = visits.filter(isWanted);
    // So does a page under the pointer, where a click could else answer for another face.
    const isInUse = list.element.querySelector(".question:hover") && !isTouched();
    if (isOnFirstPage && !isInUse) await refresh();
    else if (wanted.length) showUnseen(unseen + wanted.length);
    if (wanted.length) announce(`Just seen: ${inWords({ faces: wanted })}`);
  }

  async function refresh() {
    await list.show().catch((error) => {
      if (signal.aborted || !isAbort(error)) throw error; // otherwise the user has turned the page
    });
  }

  // Before the list is read, so that no visit falls between the two.
  const newest = await newestVisitId(gallery, signal);
  await list.show();
  listenToKeys(list.element, signal);
  followVisits(gallery, newest, signal, {
    onVisits,
    onConnection(isConnected) {
      if (isConnected === connection.hasChildNodes())
        fill(connection, !isConnected && notice("warning", `${RECONNECTING}.`));
    },
  }).catch((error) => {
    if (!isAbort(error))
      fill(connection, notice("error", ["New visits don't show. ", error.message]));
  });

  function askForPerson(title, action, use) {
    const chooser = personChooser(context, { newcomers: "refused" });
    formDialog({
      title,
      action,
      fields: chooser.element,
      submit: () => chooser.chosen().then(use),
    });
  }
  const onlyOne = () =>
    askForPerson("Whose visits?", "Show their visits", (who) => goTo(linkToVisits(gallery, who)));
  const logByHand = () =>
    askForPerson("Who is here now?", "Log the visit", async (who) => {
      await post(path("manual"), { json: fieldsFor(who) });
      toast(`Logged a visit of ${titleOf(who)}.`);
    });
  async function save() {
    const query = { ...filter(), tz: Intl.DateTimeFormat().resolvedOptions().timeZone };
    download(await get(galleryPath(gallery, "visits.csv"), { query }), "visits.csv");
  }
  const whose = person
    ? linkButton("Everyone's visits", linkTo(gallery, "visits"))
    : [named, button("One person", { icon: "search", onclick: onlyOne })];
  return {
    title: person ? `Visits of ${titleOf(person)}` : "Visits",
    text: `New ones appear as they happen, and are kept for ${days(gallery.keep_visits_days)}.`,
    actions: [
      button("Log a visit", { icon: "plus", needs: "write", onclick: logByHand }),
      button("Download as CSV", { icon: "download", onclick: save }),
    ],
    content: [
      h("div", { class: "split" }, buttonRow(period, source, whose), total),
      !gallery.keep_unknown_days && offerToKeep(context, NO_FACES),
      connection,
      news,
      list.element,
    ],
  };
}

/** On a touch screen, whatever was tapped last stays hovered. */
const isTouched = () => matchMedia("(hover: none)").matches;

function startOfDay(daysFromToday) {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() + daysFromToday);
}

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
      h("h2", {}, day),
      bySource(clear),
      unclear && h("details", { open: unfolded.has(day), ontoggle }, fold()),
    );
  }
  return [...Map.groupBy(visits, (visit) => dayName(visit.ended_at))].map(section);
}

const nothingFor = (filter) =>
  emptyState({
    icon: "visits",
    title: Object.keys(filter).length ? "No such visits" : "No visits yet",
    text: "They appear here as they happen. To follow a camera, run `facespace watch`, or log from the camera on the Identify page.",
  });
