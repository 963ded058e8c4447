import { galleryPath, get, post, remove } from "../api.js";
import { count, score } from "../format.js";
import { movePhoto, personIn, personPath, titleOf } from "../people.js";
import { askToMerge } from "../person/merge.js";
import { smallButton } from "../ui/controls.js";
import { badge, emptyState, notice, toast } from "../ui/feedback.js";
import { askWhose, erasePhoto } from "../ui/image-tile.js";
import { card, nobodyEnrolled, pageHeader, personLink, row, rows } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { slot } from "../ui/slot.js";
import { portrait, thumbnail } from "../ui/thumbnail.js";

const PAGE_SIZE = 10;
const VERDICTS = {
  same_person: ["Probably one person", "If so, merge them."],
  confusable: [
    "Easy to confuse",
    "If they are two people, more photos of both help to tell them apart.",
  ],
};

export function auditView(context) {
  const { gallery, signal } = context;
  const header = pageHeader(
    "Mix-ups",
    "Photos that may be under the wrong name, and people who are much alike.",
  );
  if (gallery.image_count === 0)
    return [header, nobodyEnrolled(gallery, "There is nothing to check.")];

  const body = slot(signal, {
    activity: "Comparing the photos",
    load: ({ signal }) => get(galleryPath(gallery, "audit"), { signal }),
    draw: (audit) => [findings(context, audit), dismissedNote(context, audit.dismissed)],
  });
  body.show();
  return [header, body.element];
}

function findings(context, { images, pairs }) {
  if (!images.length && !pairs.length) {
    return emptyState({
      icon: "audit",
      title: "Nothing looks wrong",
      text: "No photo stands out from its person's others, and no two people are too much alike.",
    });
  }
  const section = (title, param, all, drawRow) => {
    const list = pagedList(context.signal, {
      from: all,
      pageSize: PAGE_SIZE,
      param,
      each: (item, signal) => drawRow({ ...context, signal }, item),
      draw: (items) => rows(title, items),
    });
    list.show();
    return all.length > 0 && card(title, list.element);
  };
  return [
    section("Doubtful photos", "photos", images, imageRow),
    section("People who are alike", "pairs", pairs, pairRow),
  ];
}

const dismissButton = ({ gallery, reload }, label, json) =>
  smallButton(label, () => post(galleryPath(gallery, "audit", "dismissed"), { json }).then(reload));

function dismissedNote({ gallery, reload }, dismissed) {
  const restore = () => remove(galleryPath(gallery, "audit", "dismissed")).then(reload);
  return (
    dismissed > 0 &&
    notice(
      "info",
      `Dismissed, and not listed: ${count(dismissed, "finding")}.`,
      smallButton("List again", restore),
    )
  );
}

function imageRow(context, image) {
  const { gallery, signal, reload } = context;
  const [owner, other] = [personIn(image), personIn(image, "other_")];
  const own =
    image.own_score === null
      ? ""
      : ` Against this person's other photos it scores ${score(image.own_score)}.`;
  const why = other
    ? ["Looks like ", personLink(gallery, other), ` (${score(image.other_score)}).`]
    : "Unlike the rest.";
  const giveToOther = async () => {
    await movePhoto(gallery, image.id, other);
    toast(`Moved to ${titleOf(other)}.`);
    await reload();
  };
  const erase = async () => {
    // The finding doesn't say when the photo was added, which tells the versions that saw it.
    const { images = [] } = owner ? await get(personPath(gallery, owner), { signal }) : {};
    await erasePhoto(gallery, images.find(({ id }) => id === image.id) ?? image, reload);
  };
  return row(
    [thumbnail(gallery, image.id, signal), other && portrait(gallery, other, signal)],
    [owner ? personLink(gallery, owner) : "Known stranger", ` · ${image.filename}`],
    [why, own],
    other && smallButton("Move to them", giveToOther),
    smallButton(other ? "Someone else" : "Move", () => askWhose(context, image)),
    dismissButton(context, "It is right", { image: image.id }),
    smallButton("Erase photo", erase, "risky"),
  );
}

function pairRow(context, pair) {
  const { gallery, signal } = context;
  const both = pair.subject_ids.map((id, at) => ({
    id,
    name: pair.subjects[at],
    display_name: pair.display_names[at],
  }));
  const [label, advice] = VERDICTS[pair.verdict];
  return row(
    both.map((person) => portrait(gallery, person, signal)),
    [personLink(gallery, both[0]), " and ", personLink(gallery, both[1])],
    `Score ${score(pair.score)}. ${advice}`,
    badge(label, "warning"),
    smallButton("Merge", () => askToMerge(context, both, context.reload)),
    dismissButton(context, "They are two people", { subject_ids: pair.subject_ids }),
  );
}
