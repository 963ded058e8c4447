import { galleryPath, get } from "../api.js";
import { photos, size } from "../format.js";
import { titleOf } from "../people.js";
import { rosterButton } from "../person/roster.js";
import { linkTo, linkToPerson, remember } from "../routes.js";
import { linkButton, nameSearch, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { nobodyEnrolled, pageHeader, tiles } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { thumbnail } from "../ui/thumbnail.js";

const PAGE_SIZE = 36;
const ORDERS = [
  ["display_name", "By name"],
  ["enrolled", "Oldest first"],
];

export async function peopleView({ gallery, query, signal, reload }) {
  if (gallery.subject_count === 0) {
    return [
      pageHeader("People", "Everyone whom the gallery can name."),
      nobodyEnrolled(gallery, "A folder with one subfolder for each person is the quickest start."),
    ];
  }
  const fromStart = () => list.show(0);
  const search = nameSearch(query.get("search"), fromStart);
  const order = select(ORDERS, query.get("order"), { "aria-label": "Order", onchange: fromStart });

  const tile = (person, signal) =>
    h(
      "li",
      {},
      h(
        "a",
        { class: "tile", href: linkToPerson(gallery, person), title: titleOf(person) },
        thumbnail(gallery, person.first_image, signal),
        h(
          "span",
          { class: "caption" },
          h("strong", {}, person.display_name ?? person.name),
          h("small", {}, person.display_name && `${person.name} · `, photos(person.image_count)),
        ),
      ),
    );
  const list = pagedList({
    pageSize: PAGE_SIZE,
    signal,
    load(page, signal) {
      const filter = { search: search.value, order: order.value };
      remember(filter);
      return get(galleryPath(gallery, "subjects"), { query: { ...filter, ...page }, signal });
    },
    draw: (people, signal) =>
      people.length
        ? tiles(
            "People",
            people.map((person) => tile(person, signal)),
          )
        : emptyState({
            icon: "search",
            title: "Nobody matches",
            text: "No name holds that text. Try a shorter part of it.",
          }),
  });
  await list.show();

  return [
    pageHeader(
      "People",
      size(gallery),
      rosterButton(gallery, reload),
      linkButton("Enroll people", linkTo(gallery, "enroll"), { kind: "primary", icon: "plus" }),
    ),
    h(
      "div",
      { class: "filters", role: "search" },
      h("div", { class: "search" }, icon("search"), search),
      order,
    ),
    list.element,
  ];
}
