import { everyItem, galleryPath } from "../api.js";
import { exactMoment, timeZone } from "../format.js";
import { KEYS, mayOpen } from "../routes.js";
import { csvButton } from "../ui/controls.js";
import { h, muted } from "../ui/dom.js";
import { filterBar, inputFilter, menuFilter, periodFilters } from "../ui/filters.js";
import { card, pageHeader, personLink, sectionHeader, table } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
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
const HEADINGS = ["When", "Who", "What"];

export async function accessLogView({ signal }) {
  const keys = mayOpen(KEYS) && (await everyItem("v1/keys", { signal }));
  const options = keys && [["", "Every key"], ...keys.map((key) => [String(key.id), keyName(key)])];
  const filters = filterBar(
    () => list.show(0),
    periodFilters(),
    keys && menuFilter("Key", "key_id", options),
    inputFilter("Request id", "request_id", {
      type: "search",
      pattern: "\\s*[0-9a-f]{32}\\s*",
      onchange: ({ target }) => target.reportValidity(),
    }),
  );
  const namesIn = directories(signal);
  async function about({ gallery: name, subject_id: id }) {
    if (!id) return name;
    const person = (await namesIn(name)).get(id) ?? { id, name: "A person" };
    return [personLink({ name }, person), h("small", {}, name)];
  }
  const list = entryList(signal, [...HEADINGS, "About"], {
    query: filters.query,
    pageSize: 50,
    each: async (entry) => [...cells(entry), await about(entry)],
  });
  await list.show();
  const text = "Who listed, read, downloaded, changed or erased.";
  const header = pageHeader("Access log", text, csvButton("v1/access-log.csv", filters.query));
  return [header, filters.element, card(null, list.element)];
}

/** For a person's page. Only a key of scope `admin` may read the log. */
export async function personsAccessLog({ may, signal }, person) {
  if (!may("admin")) return null;
  const query = () => ({ subject_id: person.id, tz: timeZone() });
  const list = entryList(signal, HEADINGS, { query, pageSize: 10, each: cells });
  await list.show();
  const header = sectionHeader("Access log", null, csvButton("v1/access-log.csv", query));
  return card(null, header, list.element);
}

const entryList = (signal, headings, options) =>
  pagedList(signal, {
    ...options,
    from: "v1/access-log",
    param: "entries",
    draw: (records) => table("Access log", headings, records),
    empty: muted("No entries. They expire, and a server can turn them off."),
  });

const cells = (entry) => [
  exactMoment(entry.at),
  keyName({ id: entry.key_id, label: entry.key_label }),
  [actionOf(entry), entry.request_id && h("small", { title: "Request id" }, entry.request_id)],
];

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
