import { galleryPath, get, takingTurns } from "../api.js";
import {
  DAY_MS,
  count,
  dayName,
  dayOf,
  days,
  daysAfter,
  moment,
  number,
  people,
} from "../format.js";
import { personIn } from "../people.js";
import { csvButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { emptyState, notice } from "../ui/feedback.js";
import { filterBar, menuFilter, nameFilter, periodFilters } from "../ui/filters.js";
import { card, pageHeader, personLink, table } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { checkInButton, sourceFilter } from "../visits/log.js";
import { switchedOff } from "../visits/switched-off.js";

const PAGE_SIZE = 50;
const USUAL_DAYS = 30;
const TEXT = "Who came how often, and who never did.";
const HEADINGS = ["Name", "Visits", "Days", "Last visit"];
const WHO = [
  ["", "Everyone"],
  ["true", "Came"],
  ["false", "Never came"],
];
const ORDERS = [
  ["name", "By name"],
  ["visits", "Most visits first"],
  ["last_seen_at", "Latest visit first"],
];

export async function attendanceView(context) {
  const { gallery, signal } = context;
  const keptDays = gallery.keep_visits_days;
  if (!keptDays) {
    const text = "Attendance is counted from the log of visits.";
    const off = switchedOff(context, { icon: "visits", title: "No log is kept", text });
    return [pageHeader("Attendance", TEXT), off];
  }
  const path = (...parts) => galleryPath(gallery, ...parts);
  const counted = filterBar(
    () => Promise.all([summarize(), list.show(0)]),
    periodFilters(Math.min(USUAL_DAYS, Math.ceil(keptDays))),
    sourceFilter(context).element,
  );
  const listed = filterBar(
    () => list.show(0),
    nameFilter(),
    menuFilter("Who", "came", WHO),
    menuFilter("Order", "order", ORDERS),
  );

  // The server reads every visit of the period for the summary, so the list does without it.
  const [summary, nextTurn] = [h("div", { class: "stack" }), takingTurns(signal)];
  async function summarize() {
    const query = counted.query();
    const found = await get(path("attendance", "summary"), { query, signal: nextTurn() });
    fill(summary, summaryOf(found, gallery, query));
  }
  const list = pagedList(signal, {
    from: path("attendance"),
    query: () => ({ ...counted.query(), ...listed.query() }),
    pageSize: PAGE_SIZE,
    each: (item) => [
      personLink(gallery, personIn(item)),
      number(item.visits),
      number(item.days),
      item.last_seen_at ? moment(item.last_seen_at) : "Never came",
    ],
    draw: (records) => card(null, table("Attendance", HEADINGS, records)),
    empty: emptyState({ icon: "search", title: "Nobody matches", text: "Try other filters." }),
  });
  const refresh = () => Promise.all([summarize(), list.show()]);
  await refresh();

  const actions = [
    checkInButton(context, counted, refresh),
    csvButton(path("attendance.csv"), counted.query),
  ];
  const header = pageHeader("Attendance", TEXT, actions);
  return [header, counted.element, summary, listed.element, list.element];
}

function summaryOf({ came, by_day: byDay }, gallery, { since = "", until }) {
  const [today, keptDays] = [dayOf(), gallery.keep_visits_days];
  const oldest = dayOf(Date.now() - keptDays * DAY_MS);
  const [first, last] = [since > oldest ? since : oldest, until < today ? until : today];
  const visits = byDay.reduce((sum, day) => sum + day.visits, 0);
  return [
    since <= oldest &&
      notice("warning", `Visits are kept for ${days(keptDays)}, so older ones aren't counted.`),
    card(
      `${number(came)} of ${people(gallery.subject_count)} came, in ${count(visits, "visit")}`,
      came > 0 && chart(byDay, first, last),
    ),
  ];
}

/** A bar for each day from `first` to `last`, also for those on which nobody came. */
function chart(byDay, first, last) {
  const nameOf = (day) => dayName(day, "medium");
  const callers = new Map(byDay.map(({ day, subjects }) => [day, subjects]));
  const most = Math.max(...callers.values());
  const bars = [];
  for (let day = first; day <= last; day = daysAfter(day, 1)) {
    const came = callers.get(day) ?? 0;
    const bar = h("span", { style: { height: `${(100 * came) / most}%` } });
    bars.push(h("div", { role: "img", title: `${nameOf(day)}: ${people(came)}` }, bar));
  }
  return h(
    "figure",
    {},
    h("figcaption", {}, h("small", {}, `People by day. The line is at ${number(most)}.`)),
    h("div", { class: "chart" }, bars),
    h("div", { class: "split" }, h("small", {}, nameOf(first)), h("small", {}, nameOf(last))),
  );
}
