import { everyItem, galleryPath, get } from "../api.js";
import { titleOf } from "../people.js";
import { linkToPerson, remember } from "../routes.js";
import { button, field, select, textInput } from "../ui/controls.js";
import { download, h } from "../ui/dom.js";
import { card, pageHeader, table } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { momentIn, periodChooser } from "../ui/period.js";
import { inPlainWords, labelOf } from "../wording.js";

// Any other action is shown by its own name, so that a new route needs no line here.
const ACTIONS = {
  list_subjects: "Listed people",
  get_subject: "Read a person's page",
  change_subject: "Changed a person",
  merge_subject: "Merged people",
  delete_subject: "Erased a person",
  export_subject: "Downloaded a person's data",
  get_image: "Downloaded an original",
  log_visit: "Checked someone in",
  get_attendance: "Read attendance",
  list_visits: "Listed visits",
};

export async function accessLogView(context) {
  const { managesKeys, query, signal } = context;
  const fromStart = () => list.show(0);
  const period = periodChooser(fromStart);
  const keys = managesKeys ? await everyItem("v1/keys", { signal }) : [];
  const options = [["", "Every key"], ...keys.map((key) => [String(key.id), keyName(key)])];
  const key = select(options, query.get("key_id"), { onchange: fromStart });
  const request = textInput({
    type: "search",
    pattern: "\\s*[0-9a-f]{32}\\s*",
    value: query.get("request_id"),
    oninput: () => request.validity.valid && fromStart(),
    onchange: () => request.reportValidity(),
  });
  function filter() {
    const chosen = { key_id: key.value, request_id: request.value.trim() };
    remember(chosen);
    const given = Object.entries(chosen).filter(([, value]) => value);
    return { ...period.query(), ...Object.fromEntries(given) };
  }
  const list = entryList({ signal, pageSize: 50, filter, namesIn: directories(signal) });
  await list.show();
  return [
    pageHeader("Access log", "Who listed, read, downloaded, changed or erased.", csvButton(filter)),
    h(
      "div",
      { class: "period" },
      period.fields,
      managesKeys && field("Key", key),
      field("Request id", request),
    ),
    card(null, list.element),
  ];
}

/** For a person's page. Only a key of scope `admin` may read the log. */
export async function personsAccessLog({ may, signal }, person) {
  if (!may("admin")) return null;
  const { tz } = periodChooser().query();
  const filter = () => ({ subject_id: person.id, tz });
  const list = entryList({ signal, pageSize: 10, filter });
  await list.show();
  const heading = h("div", { class: "split" }, h("h2", {}, "Access log"), csvButton(filter));
  return card(null, heading, list.element);
}

/** With `namesIn`, which resolves to a gallery's people by id, a column says whom it was about. */
function entryList({ signal, pageSize, filter, namesIn }) {
  async function about({ gallery: name, subject_id: id }) {
    if (!id) return name;
    const person = (await namesIn(name)).get(id);
    const title = person ? titleOf(person) : "A person";
    return [h("a", { href: linkToPerson({ name }, { id }) }, title), h("small", {}, name)];
  }
  const cells = async (entry, tz) => [
    momentIn(tz, entry.at, "medium"),
    keyName({ id: entry.key_id, label: entry.key_label }),
    [actionOf(entry), entry.request_id && h("small", { title: "Request id" }, entry.request_id)],
    ...(namesIn ? [await about(entry)] : []),
  ];
  const headings = ["When", "Who", "What", ...(namesIn ? ["About"] : [])];
  return pagedList({
    pageSize,
    signal,
    param: "entries",
    async load(page, signal) {
      const query = { ...filter(), ...page };
      const { items, total } = await get("v1/access-log", { query, signal });
      return { items: await Promise.all(items.map((each) => cells(each, query.tz))), total };
    },
    draw: (rows) =>
      rows.length
        ? table("Access log", headings, rows)
        : h("p", { class: "muted" }, "No entries. They expire, and a server can turn them off."),
  });
}

/** The log holds no names. Listing a gallery adds one entry, where reading each person adds many. */
function directories(signal) {
  const read = new Map();
  async function list(name) {
    const everyone = await everyItem(galleryPath({ name }, "subjects"), { signal });
    return new Map(everyone.map((person) => [person.id, person]));
  }
  return (name) => read.get(name) ?? read.set(name, list(name)).get(name);
}

const keyName = ({ id, label }) => label ?? (id ? `Key ${id}` : "The server's own key or command");

const actionOf = ({ action }) =>
  ACTIONS[action.replace(/_by_id$/, "")] ?? inPlainWords(labelOf(action));

const csvButton = (filter) =>
  button("Download as CSV", {
    icon: "download",
    onclick: async () =>
      download(await get("v1/access-log.csv", { query: filter() }), "access-log.csv"),
  });
