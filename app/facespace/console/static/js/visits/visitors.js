// The clear faces that got no name, grouped by person.

import { galleryPath } from "../api.js";
import { count, days, moment } from "../format.js";
import { buttonRow, smallButton } from "../ui/controls.js";
import { h, muted } from "../ui/dom.js";
import { emptyState, toast } from "../ui/feedback.js";
import { pagedList } from "../ui/paging.js";
import { askIfStranger, askToEraseVisitor, askWhoVisited, visitorFace } from "./naming.js";
import { switchedOff } from "./switched-off.js";

const PAGE_SIZE = 12;

export async function visitorsTab(context) {
  const { gallery, signal } = context;
  if (!gallery.keep_unknown_days) {
    const content = switchedOff(context, {
      icon: "unknown",
      title: "No faces are kept",
      text: "The gallery can keep the face of each visit that got no name, so that you can name it here.",
    });
    return { text: "People whom a camera saw, and the gallery didn't know.", content };
  }

  function visitorCard(visitor, pageSignal, place) {
    async function done(outcome) {
      if (!outcome) return;
      toast(...outcome);
      await list.show();
      const cards = [...list.element.querySelectorAll("article, .empty h2")];
      (cards[place] ?? cards.at(-1)).focus();
    }
    const action = (label, ask, kind) =>
      smallButton(label, () => void ask(context, visitor).then(done), kind);
    const face = (each) => visitorFace({ gallery, signal: pageSignal }, visitor, each);
    const visits = count(visitor.visit_count, "visit");
    return h(
      "article",
      { class: "card stack", tabindex: -1, "aria-label": `Visitor ${place + 1}: ${visits}` },
      h("div", { class: "strip" }, visitor.faces.map(face)),
      h(
        "div",
        {},
        h("h2", {}, visits),
        muted(moment(visitor.first_seen_at, visitor.last_seen_at)),
        muted(visitor.sources.join(" · ")),
      ),
      buttonRow(
        action("Name", askWhoVisited, "primary"),
        action("A stranger", askIfStranger),
        action("Erase", askToEraseVisitor, "risky"),
      ),
    );
  }
  const list = pagedList(signal, {
    from: galleryPath(gallery, "unknown"),
    pageSize: PAGE_SIZE,
    each: visitorCard,
    draw: (cards) => h("div", { class: "visitors" }, cards),
    empty: emptyState({
      icon: "unknown",
      title: "Nobody to name",
      text: "Someone appears here once a camera has seen their face clearly, and the gallery didn't know them.",
    }),
  });
  await list.show();
  return {
    text: `Most visits first. A face is erased after ${days(gallery.keep_unknown_days)} unless you name it.`,
    content: list.element,
  };
}
