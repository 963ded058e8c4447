import { galleryPath, get, remove } from "../api.js";
import { linkTo } from "../routes.js";
import { linkButton } from "../ui/controls.js";
import { confirmErasure } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { emptyState, notice } from "../ui/feedback.js";
import { askWhose, imageTile } from "../ui/image-tile.js";
import { pageHeader } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";

const PAGE_SIZE = 36;

export async function strangersView(context) {
  const { gallery, signal, reload } = context;
  const erase = (stranger) =>
    confirmErasure({
      title: "Erase this known stranger?",
      text: "The photo is erased, and this face may be mistaken for a member's again.",
      action: "Erase",
      submit: () => remove(galleryPath(gallery, "strangers", stranger.id)),
      done: reload,
    });
  const tile = (stranger, signal) =>
    imageTile({ gallery, signal }, stranger, stranger.label ?? stranger.filename, {
      onMove: () => askWhose(context, stranger),
      onErase: () => erase(stranger),
    });
  const empty = () =>
    emptyState({
      icon: "strangers",
      title: "No known strangers",
      text: "If someone is ever given a member's name, identify that photo and choose “This is a stranger”.",
      actions: linkButton("Identify a photo", linkTo(gallery, "identify")),
    });
  const list = pagedList({
    pageSize: PAGE_SIZE,
    signal,
    load: (query, signal) => get(galleryPath(gallery, "strangers"), { query, signal }),
    draw: (strangers, signal) =>
      strangers.length
        ? h(
            "ul",
            { class: "tiles", "aria-label": "Known strangers" },
            strangers.map((each) => tile(each, signal)),
          )
        : empty(),
  });
  await list.show();
  return [
    pageHeader("Known strangers", "Faces that stay unknown, however like a member's they are."),
    gallery.false_match_rate === 1 &&
      notice("warning", "This gallery is a closed set, so these faces get a member's name too."),
    list.element,
  ];
}
