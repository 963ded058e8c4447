import { galleryPath } from "../api.js";
import { photos, size } from "../format.js";
import { titleOf } from "../people.js";
import { rosterButton } from "../person/roster.js";
import { linkTo, linkToPerson } from "../routes.js";
import { linkButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/feedback.js";
import { filterBar, menuFilter, nameFilter } from "../ui/filters.js";
import { nobodyEnrolled, pageHeader, tiles } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { thumbnail } from "../ui/thumbnail.js";

const PAGE_SIZE = 36;
const ORDERS = [
  ["display_name", "By name"],
  ["enrolled", "Oldest first"],
];

export async function peopleView({ gallery, signal, reload }) {
  if (gallery.subject_count === 0) {
    return [
      pageHeader("People", "Everyone whom the gallery can name."),
      nobodyEnrolled(gallery, "A folder with one subfolder for each person is the quickest start."),
    ];
  }
  const filters = filterBar(() => list.show(0), nameFilter(), menuFilter("Order", "order", ORDERS));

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
  const list = pagedList(signal, {
    from: galleryPath(gallery, "subjects"),
    query: filters.query,
    pageSize: PAGE_SIZE,
    each: tile,
    draw: (items) => tiles("People", items),
    empty: emptyState({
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
    filters.element,
    list.element,
  ];
}
