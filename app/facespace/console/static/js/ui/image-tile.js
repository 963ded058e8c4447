// A stored photo in a grid, and what can be done with it.

import { galleryPath, get, remove } from "../api.js";
import { moment } from "../format.js";
import { versionsLostWith } from "../models/losses.js";
import { movePhoto } from "../people.js";
import { button, iconButton } from "./controls.js";
import { confirmCountedErasure, showDialog } from "./dialog.js";
import { download, h, muted } from "./dom.js";
import { badge, toast } from "./feedback.js";
import { askForPerson } from "./person-chooser.js";
import { fetchFace, imageOf, thumbnail } from "./thumbnail.js";

const LARGE_SIZE = 640;

export function imageTile({ gallery, signal }, image, title, { onMove, onErase }) {
  const enlarge = () => showPhoto(gallery, image, signal);
  return h(
    "li",
    { class: "tile" },
    h(
      "button",
      { class: "plain", "aria-label": `View ${title}`, onclick: enlarge },
      thumbnail(gallery, image.id, signal),
    ),
    h("span", { class: "caption" }, h("strong", { title }, title)),
    h(
      "div",
      { class: "split" },
      image.usable
        ? h("small", {}, `${image.quality.face_size} px face`)
        : badge("Not matched", "warning"),
      iconButton(`Move ${title} to a person`, "person", { needs: "write", onclick: onMove }),
      iconButton(`Erase ${title}`, "trash", { needs: "write", onclick: onErase }),
    ),
  );
}

/** Asks to whom a stored photo belongs, and moves it there. */
export function askWhose(context, image) {
  const { gallery, signal, reload } = context;
  askForPerson(context, {
    title: "Whose photo is this?",
    above: thumbnail(gallery, image.id, signal),
    action: "Move the photo",
    submit: (person) => movePhoto(gallery, image.id, person),
    done({ name }) {
      toast(`Moved to ${name}.`);
      reload();
    },
  });
}

export function erasePhoto(gallery, image, onErased) {
  return confirmCountedErasure({
    title: "Erase this photo?",
    describe: async () => `${image.filename} is erased.${await versionsLostWith(gallery, [image])}`,
    action: "Erase",
    submit: () => remove(galleryPath(gallery, "images", image.id)),
    done() {
      toast("The photo was erased.");
      onErased();
    },
  });
}

async function showPhoto(gallery, image, signal) {
  const face = await imageOf(
    await fetchFace(gallery, image.id, LARGE_SIZE, signal),
    "The enrolled face",
  );
  const save = async () =>
    download(await get(galleryPath(gallery, "images", image.id)), image.filename);
  const content = [
    h("div", { class: "picture" }, face),
    muted(`Added ${moment(image.created_at)}`),
  ];
  const actions = button("Download the original", {
    icon: "download",
    needs: "write",
    onclick: save,
  });
  showDialog(image.filename, content, { actions });
}
