import { galleryPath, get, patch, remove } from "../api.js";
import { runForPerson } from "../enroll/review.js";
import { runOf } from "../enroll/run.js";
import { photos } from "../format.js";
import { goTo, linkBackTo, linkTo, linkToPerson } from "../routes.js";
import { button, field } from "../ui/controls.js";
import { confirmErasure, formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { emptyState, toast } from "../ui/feedback.js";
import { PHOTO_TYPES, acceptFiles, fileButton } from "../ui/files.js";
import { icon } from "../ui/icons.js";
import { erasePhoto, imageTile } from "../ui/image-tile.js";
import { pageHeader } from "../ui/layout.js";
import { nameInput } from "../ui/name-input.js";
import { pagedList, pagesOf } from "../ui/paging.js";

const PAGE_SIZE = 36;

export async function personView(context) {
  const { gallery, item, signal, reload } = context;
  const path = galleryPath(gallery, "subjects", item);
  const { name, images } = await get(path, { signal });

  async function addPhotos(files) {
    if (runOf(gallery)?.state === "running")
      return toast("Another enrollment is running. Wait for it to finish.", "error");
    try {
      (await runForPerson(gallery, files, name)).start();
      goTo(linkTo(gallery, "enroll"));
    } catch (error) {
      toast(error.message, "error");
    }
  }

  const rename = () =>
    formDialog({
      title: "Rename this person",
      fields: field("Name", nameInput({ value: name, onfocus: (event) => event.target.select() })),
      action: "Rename",
      submit: (data) => patch(path, { json: { name: data.get("name") } }),
      done: (renamed) => location.replace(linkToPerson(gallery, renamed.name)),
    });

  const erase = () =>
    confirmErasure({
      title: `Erase ${name}?`,
      text: `The name and ${photos(images.length)} are erased, and so is all that models have learned from them.`,
      action: "Erase",
      submit: () => remove(path),
      done() {
        toast("The person was erased.");
        location.replace(linkBackTo(gallery, "people"));
      },
    });

  const tile = (image, signal) =>
    imageTile({ gallery, signal }, image, image.filename, () => erasePhoto(gallery, image, reload));
  const list = pagedList({
    pageSize: PAGE_SIZE,
    signal,
    load: pagesOf(images),
    draw: (shown, signal) =>
      shown.length
        ? h(
            "ul",
            { class: "tiles", "aria-label": "Photos" },
            shown.map((image) => tile(image, signal)),
          )
        : emptyState({
            icon: "photo",
            title: "No photos",
            text: "Without one, this person is never named. Drop some here.",
          }),
  });
  await list.show();
  acceptFiles(addPhotos, signal);

  return [
    h("a", { class: "back", href: linkBackTo(gallery, "people") }, icon("back"), "All people"),
    pageHeader(
      name,
      photos(images.length),
      fileButton(
        "Add photos",
        { kind: "primary", icon: "plus", input: { multiple: true, accept: PHOTO_TYPES } },
        addPhotos,
      ),
      button("Rename", { icon: "edit", onclick: rename }),
      button("Erase person", { kind: "risky", icon: "trash", onclick: erase }),
    ),
    list.element,
  ];
}
