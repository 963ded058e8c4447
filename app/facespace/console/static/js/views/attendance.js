import { galleryPath, get, post, takingTurns } from "../api.js";
import { count, days, number, people } from "../format.js";
import { fieldsFor, personIn, titleOf } from "../people.js";
import { linkToPerson, remember } from "../routes.js";
import { button, buttonRow, field, nameSearch, select } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { download, fill, h } from "../ui/dom.js";
import { emptyState, notice, toast } from "../ui/feedback.js";
import { card, pageHeader, table } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { dayIn, daysAfter, momentIn, periodChooser } from "../ui/period.js";
import { personChooser } from "../ui/person-chooser.js";
import { offerSourcesIn } from "../visits/sources.js";
import { switchedOff } from "../visits/switched-off.js";

const PAGE_SIZE = 50;
const USUAL_DAYS = 30;
const DAY_MS = 86_400_000;
const TEXT = "Who came how often, and who never did.";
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
  const { gallery, may, query, signal } = context;
  const keptDays = gallery.keep_visits_days;
  if (!keptDays) {
    const text = "Attendance is counted from the log of visits.";
    const off = switchedOff(context, { icon: "visits", title: "No log is kept", text });
    return [pageHeader("Attendance", TEXT), off];
  }
  const fromStart = () => list.show(0);
  const recount = () => Promise.all([fromStart(), summarize()]);
  const period = periodChooser(recount, Math.min(USUAL_DAYS, Math.ceil(keptDays)));
  const source = select([["", "Every source"]], "", { onchange: recount });
  offerSourcesIn(source, context);
  const who = select(WHO, query.get("came"), { "aria-label": "Who", onchange: fromStart });
  const order = select(ORDERS, query.get("order"), { "aria-label": "Order", onchange: fromStart });
  const search = nameSearch(query.get("search"), fromStart);
  const counted = () => ({ ...period.query(), source: source.value });

  const summary = h("div", { class: "stack" });
  const nextTurn = takingTurns(signal);
  async function summarize() {
    const [path, query] = [galleryPath(gallery, "attendance", "summary"), counted()];
    fill(summary, summaryOf(await get(path, { query, signal: nextTurn() }), gallery, query));
  }
  const cells = (each) => [
    h("a", { href: linkToPerson(gallery, personIn(each)) }, titleOf(personIn(each))),
    number(each.visits),
    number(each.days),
    each.last_seen_at ? momentIn(period.query().tz, each.last_seen_at) : "Never came",
  ];
  const list = pagedList({
    pageSize: PAGE_SIZE,
    signal,
    async load(page, signal) {
      const filter = { search: search.value, order: order.value };
      remember({ ...filter, came: who.value, source: source.value });
      const query = { ...counted(), ...filter, ...(who.value && { came: who.value }), ...page };
      return get(galleryPath(gallery, "attendance"), { query, signal });
    },
    draw: (items) =>
      items.length
        ? card(null, table("Attendance", ["Name", "Visits", "Days", "Last visit"], items.map(cells)))
        : emptyState({ icon: "search", title: "Nobody matches", text: "Try other filters." }),
  });
  await Promise.all([list.show(), summarize()]);

  function checkIn() {
    const chooser = personChooser(context, { newcomers: "refused" });
    formDialog({
      title: "Who is here now?",
      action: "Check in",
      fields: chooser.element,
      async submit() {
        const json = { ...fieldsFor(await chooser.chosen()), source: source.value };
        return post(galleryPath(gallery, "visits", "manual"), { json });
      },
      done(visit) {
        toast(`Checked in ${titleOf(personIn(visit))}.`);
        list.show();
        summarize();
      },
    });
  }
  async function save() {
    const file = await get(galleryPath(gallery, "attendance.csv"), { query: counted() });
    download(file, "attendance.csv");
  }
  return [
    pageHeader(
      "Attendance",
      TEXT,
      may("write") && button("Check someone in", { kind: "primary", icon: "plus", onclick: checkIn }),
      button("Download as CSV", { icon: "download", onclick: save }),
    ),
    h("div", { class: "period" }, period.fields, field("Source", source)),
    summary,
    buttonRow(search, who, order),
    list.element,
  ];
}

function summaryOf({ came, by_day: byDay }, gallery, { since = "", until, tz }) {
  const [today, keptDays] = [dayIn(tz), gallery.keep_visits_days];
  const oldest = dayIn(tz, Date.now() - keptDays * DAY_MS);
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
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
  const nameOf = (day) => format.format(new Date(day));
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
