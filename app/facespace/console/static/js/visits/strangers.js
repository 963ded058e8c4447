// The faces that were marked as strangers'.

import { galleryPath, remove } from "../api.js";
import { confirmErasure } from "../ui/dialog.js";
import { emptyState, notice } from "../ui/feedback.js";
import { askWhose, imageTile } from "../ui/image-tile.js";
import { tiles } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";

const PAGE_SIZE = 36;

export async function strangersTab(context) {
  const { gallery, signal, reload } = context;
  const erase = (stranger) =>
    confirmErasure({
      title: "Erase this known stranger?",
      text: "The photo and their visits are erased, and this face may be mistaken for a member's again.",
      action: "Erase",
      submit: () => remove(galleryPath(gallery, "strangers", stranger.id)),
      done: reload,
    });
  const tile = (stranger, signal) =>
    imageTile({ gallery, signal }, stranger, stranger.label ?? stranger.filename, {
      onMove: () => askWhose(context, stranger),
      onErase: () => erase(stranger),
    });
  const list = pagedList(signal, {
    from: galleryPath(gallery, "strangers"),
    pageSize: PAGE_SIZE,
    each: tile,
    draw: (items) => tiles("Known strangers", items),
    empty: emptyState({
      icon: "strangers",
      title: "No known strangers",
      text: "If someone is ever given a member's name, mark that visit or photo as a stranger's.",
    }),
  });
  await list.show();
  const closedSet = "This gallery is a closed set, so these faces get a member's name too.";
  return {
    text: "These faces stay unknown, however like a member's they are.",
    content: [gallery.false_match_rate === 1 && notice("warning", closedSet), list.element],
  };
}
