import { galleryPath, get, isAbort, patch } from "../api.js";
import { score } from "../format.js";
import { linkToPerson } from "../routes.js";
import { button, field, select } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { badge, emptyState, notice, waiting } from "../ui/feedback.js";
import { erasePhoto } from "../ui/image-tile.js";
import { card, nobodyEnrolled, pageHeader, row } from "../ui/layout.js";
import { pagedList, pagesOf } from "../ui/paging.js";
import { portrait, thumbnail } from "../ui/thumbnail.js";

const PAGE_SIZE = 10;
const VERDICTS = {
  same_person: ["Probably one person", "If so, merge them."],
  confusable: ["Easy to confuse", "More photos of both help to tell them apart."],
};

export function auditView(context) {
  const { gallery, signal } = context;
  const header = pageHeader(
    "Audit",
    "Photos that may be under the wrong name, and people who are much alike.",
  );
  if (gallery.image_count === 0)
    return [header, nobodyEnrolled(gallery, "There is nothing to check.")];

  const body = h("div", { class: "stack" }, waiting("Comparing the photos"));
  get(galleryPath(gallery, "audit"), { signal }).then(
    (audit) => fill(body, findings(context, audit)),
    (error) => isAbort(error) || fill(body, notice("error", error.message)),
  );
  return [header, body];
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
    const list = pagedList({
      pageSize: PAGE_SIZE,
      signal: context.signal,
      param,
      load: pagesOf(all),
      draw: (items, signal) =>
        h(
          "ul",
          { class: "rows" },
          items.map((item) => drawRow({ ...context, signal }, item)),
        ),
    });
    list.show();
    return all.length > 0 && card(title, list.element);
  };
  return [
    section("Doubtful photos", "photos", images, imageRow),
    section("People who are alike", "pairs", pairs, pairRow),
  ];
}

const personLink = (gallery, name) => h("a", { href: linkToPerson(gallery, name) }, name);

function imageRow({ gallery, signal, reload }, image) {
  const own =
    image.own_score === null
      ? ""
      : ` Against this person's other photos it scores ${score(image.own_score)}.`;
  const why =
    image.reason === "looks_like_other" && image.other_subject !== null
      ? ["Looks like ", personLink(gallery, image.other_subject), ` (${score(image.other_score)}).`]
      : "Unlike the rest.";
  return row(
    thumbnail(gallery, image.id, signal),
    [personLink(gallery, image.subject), ` · ${image.filename}`],
    [why, own],
    button("Erase photo", {
      kind: "small risky",
      onclick: () => erasePhoto(gallery, image, reload),
    }),
  );
}

function merge({ gallery, reload }, names) {
  const kept = select(names.map((name, at) => [at, name]));
  formDialog({
    title: "Merge these two?",
    fields: field("Name to keep", kept, "All their photos go under it. This can't be undone."),
    action: "Merge",
    submit() {
      const [name, other] = [names[kept.value], names[1 - kept.value]];
      return patch(galleryPath(gallery, "subjects", other), { json: { name, merge: true } });
    },
    done: reload,
  });
}

function pairRow(context, { subjects, score: likeness, verdict }) {
  const { gallery, signal } = context;
  const [first, second] = subjects;
  const [label, advice] = VERDICTS[verdict];
  return row(
    [portrait(gallery, first, signal), portrait(gallery, second, signal)],
    [personLink(gallery, first), " and ", personLink(gallery, second)],
    `Score ${score(likeness)}. ${advice}`,
    verdict === "same_person" &&
      button("Merge", { kind: "small", onclick: () => merge(context, subjects) }),
    badge(label, "warning"),
  );
}
