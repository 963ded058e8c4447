import { galleryPath, get, isAbort } from "../api.js";
import { count, days, period } from "../format.js";
import { explanation, inWords } from "../identify/answer.js";
import { personIn, personPath, titleOf } from "../people.js";
import { linkTo, linkToPerson, linkToVisits, remember } from "../routes.js";
import { button, linkButton, select } from "../ui/controls.js";
import { download, fill, h } from "../ui/dom.js";
import { RECONNECTING, announce, emptyState, notice } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { card, pageHeader, row } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { portrait, thumbnail } from "../ui/thumbnail.js";
import { followVisits, newestVisitId } from "../visits/following.js";
import { switchedOff } from "../visits/switched-off.js";

const PAGE_SIZE = 25;
// Calendar days, today included.
const PERIODS = [
  ["", "Any time"],
  ["1", "Today"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
];
const THEIR_VISITS = {
  class: "button quiet square",
  "aria-label": "Only their visits",
  title: "Only their visits",
};

export async function visitsView(context) {
  const { gallery, query, signal } = context;
  if (!gallery.keep_visits_days) {
    return [
      pageHeader("Visits", "Who came, and when."),
      switchedOff(context, {
        icon: "visits",
        title: "No log is kept",
        text: "With a log, each visit that a camera sees appears here as it happens.",
      }),
    ];
  }
  const personId = query.get("person");
  const person = personId && (await get(personPath(gallery, { id: personId }), { signal }));
  const chosen = select(PERIODS, query.get("days"), {
    "aria-label": "Period",
    onchange() {
      remember({ days: chosen.value });
      list.show(0);
    },
  });
  const filter = () => ({
    ...(person && { subject_id: person.id }),
    ...(chosen.value && { since: startOfDay(1 - chosen.value).toISOString() }),
  });

  const [news, connection] = [h("div"), h("div", { role: "status" })];
  const total = h("p", { class: "muted" });
  const drawRows = rowsOf(context, { isFiltered: Boolean(person) });
  let [isOnFirstPage, unseen] = [true, 0];
  const list = pagedList({
    pageSize: PAGE_SIZE,
    signal,
    async load(page, signal) {
      isOnFirstPage = page.offset === 0;
      const query = { ...filter(), ...page };
      const found = await get(galleryPath(gallery, "visits"), { query, signal });
      total.textContent = count(found.total, "visit");
      if (isOnFirstPage) showUnseen(0);
      return found;
    },
    draw: (visits) =>
      visits.length
        ? card(null, h("ul", { class: "rows", "aria-label": "Visits" }, drawRows(visits)))
        : emptyState({
            icon: "visits",
            title: "No visits yet",
            text: "They appear here as they happen. To follow a camera, run `facespace watch`, or log from the camera on the Identify page.",
          }),
  });

  function showUnseen(now) {
    unseen = now;
    const toNewest = () => list.show(0).then(() => chosen.focus());
    const show = button("Show the newest", { kind: "small", onclick: toNewest });
    fill(news, unseen > 0 && notice("info", `${count(unseen, "new visit")}.`, show));
  }

  /** An older page stays as it is, or its rows would move while they are read. */
  async function onVisits(visits) {
    const wanted = visits.filter((visit) => !person || visit.subject_id === person.id);
    if (isOnFirstPage) await refresh();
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

  const save = async () =>
    download(await get(galleryPath(gallery, "visits.csv"), { query: filter() }), "visits.csv");
  return [
    pageHeader(
      person ? `Visits of ${titleOf(person)}` : "Visits",
      `New ones appear as they happen, and are kept for ${days(gallery.keep_visits_days)}.`,
      person && linkButton("Everyone's visits", linkTo(gallery, "visits")),
      button("Download as CSV", { icon: "download", onclick: save }),
    ),
    h("div", { class: "split" }, chosen, total),
    connection,
    news,
    list.element,
  ];
}

function startOfDay(daysFromToday) {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() + daysFromToday);
}

/** Returns a function that draws visits. A row that has not changed is used again, face and all. */
function rowsOf({ gallery, signal }, { isFiltered }) {
  function visitRow(visit) {
    const person = personIn(visit);
    const facts = [period(visit.started_at, visit.ended_at), visit.source]
      .filter(Boolean)
      .join(" · ");
    if (!person) return row(thumbnail(), "Unknown", [facts, h("br"), explanation(visit)]);
    return row(
      portrait(gallery, person, signal),
      h("a", { href: linkToPerson(gallery, person) }, titleOf(person)),
      facts,
      !isFiltered &&
        h("a", { ...THEIR_VISITS, href: linkToVisits(gallery, person) }, icon("search")),
    );
  }
  let drawn = new Map();
  return (visits) => {
    // A row that is moved to the new list loses the focus.
    const focused = document.activeElement;
    queueMicrotask(() => focused.focus({ preventScroll: true }));
    const keyed = visits.map((visit) => [JSON.stringify(visit), visit]);
    drawn = new Map(keyed.map(([key, visit]) => [key, drawn.get(key) ?? visitRow(visit)]));
    return [...drawn.values()];
  };
}
