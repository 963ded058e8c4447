// The place to review: the log's timeline, unknown visitors and known strangers.

import { linkTo, mayOpen } from "../routes.js";
import { h } from "../ui/dom.js";
import { pageHeader } from "../ui/layout.js";
import { strangersTab } from "../visits/strangers.js";
import { timelineTab } from "../visits/timeline.js";
import { visitorsTab } from "../visits/visitors.js";

// Each tab resolves to its `content`, the `text` under the heading, and any `title` and `actions`.
const TABS = [
  { id: "", label: "Timeline", load: timelineTab },
  { id: "unknown", label: "Unknown visitors", load: visitorsTab },
  { id: "strangers", label: "Known strangers", load: strangersTab },
];

export async function visitsView(context) {
  const current = TABS.find(({ id }) => id === context.item) ?? TABS[0];
  const { title = "Visits", text, actions, content } = await current.load(context);
  function link({ id, label }) {
    const href = linkTo(context.gallery, "visits") + (id && `/${id}`);
    return mayOpen(href) && h("a", { href, "aria-current": id === current.id && "page" }, label);
  }
  return [pageHeader(title, text, actions), h("div", { class: "tabs" }, TABS.map(link)), content];
}
