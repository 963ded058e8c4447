// What the timeline and attendance share, since both show the log of visits.

import { galleryPath, get, post } from "../api.js";
import { fieldsFor, titleOf } from "../people.js";
import { button } from "../ui/controls.js";
import { toast } from "../ui/feedback.js";
import { menuFilter } from "../ui/filters.js";
import { askForPerson } from "../ui/person-chooser.js";

/** A filter with the sources that the log has visits of. `offer` adds more. */
export function sourceFilter({ gallery, query, signal }) {
  const element = menuFilter("Source", "source", [["", "Every source"]]);
  const menu = element.querySelector("select");
  function offer(names) {
    const offered = [...menu.options].map((option) => option.value);
    for (const name of new Set(names)) {
      if (name && !offered.includes(name)) menu.add(new Option(name, name));
    }
  }
  offer([query.get("source")]);
  menu.value = query.get("source") ?? "";
  // Not awaited, since the server reads the whole log for it.
  get(galleryPath(gallery, "visits", "sources"), { signal }).then(({ items }) => offer(items));
  return { element, offer };
}

/** The visit is logged at the source that `filters` has chosen. */
export function checkInButton(context, filters, done) {
  async function submit(person) {
    const json = { ...fieldsFor(person), source: filters.query().source };
    await post(galleryPath(context.gallery, "visits", "manual"), { json });
    toast(`Checked in ${titleOf(person)}.`);
  }
  const question = { title: "Who is here now?", action: "Check in", newcomers: "refused" };
  const onclick = () => askForPerson(context, { ...question, submit, done });
  return button("Check someone in", { kind: "primary", icon: "plus", needs: "write", onclick });
}
