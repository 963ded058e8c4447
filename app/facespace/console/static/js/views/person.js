import { galleryPath, get, remove } from "../api.js";
import { runForPerson } from "../enroll/review.js";
import { runOf } from "../enroll/run.js";
import { photos } from "../format.js";
import { versionsLostWith } from "../models/losses.js";
import { personPath, titleOf } from "../people.js";
import { editDetails, metadataList } from "../person/details.js";
import { askWhomToMerge } from "../person/merge.js";
import { goTo, linkBackTo, linkTo, linkToPerson, linkToVisits } from "../routes.js";
import { button, linkButton } from "../ui/controls.js";
import { confirmCountedErasure } from "../ui/dialog.js";
import { download } from "../ui/dom.js";
import { emptyState, toast } from "../ui/feedback.js";
import { PHOTO_TYPES, acceptFiles, fileButton } from "../ui/files.js";
import { askWhose, erasePhoto, imageTile } from "../ui/image-tile.js";
import { backLink, card, pageHeader, tiles } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { personsAccessLog } from "./access-log.js";

const PAGE_SIZE = 36;
const ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export async function personView(context) {
  const { gallery, item, may, signal, reload } = context;
  // An address that someone typed has a name.
  const address = ID.test(item)
    ? personPath(gallery, { id: item })
    : galleryPath(gallery, "subjects", item);
  const person = await get(address, { signal });
  if (item !== person.id) history.replaceState(null, "", linkToPerson(gallery, person));
  const path = personPath(gallery, person);

  async function addPhotos(files) {
    if (runOf(gallery)?.state === "running")
      return toast("Another enrollment is running. Wait for it to finish.", "error");
    try {
      (await runForPerson(gallery, files, await get(path))).start();
      goTo(linkTo(gallery, "enroll"));
    } catch (error) {
      toast(error.message, "error");
    }
  }

  const save = async () =>
    download(await get(personPath(gallery, person, "export")), `${person.name}.zip`);

  const erase = () =>
    confirmCountedErasure({
      title: `Erase ${titleOf(person)}?`,
      async describe() {
        const { images } = await get(path);
        const visits = gallery.keep_visits_days ? " Their visits go too." : "";
        return `The name, the details and ${photos(images.length)} are erased.${visits}${await versionsLostWith(gallery, images)}`;
      },
      action: "Erase",
      submit: () => remove(path),
      done() {
        toast("The person was erased.");
        location.replace(linkBackTo(gallery, "people"));
      },
    });

  const merge = () =>
    askWhomToMerge(context, person, (kept) =>
      kept.id === person.id ? reload() : location.replace(linkToPerson(gallery, kept)),
    );
  const action = (label, icon, onclick, kind) =>
    button(label, { icon, onclick, kind, needs: "write" });

  const tile = (image, signal) =>
    imageTile({ gallery, signal }, image, image.filename, {
      onMove: () => askWhose(context, image),
      onErase: () => erasePhoto(gallery, image, reload),
    });
  const list = pagedList(signal, {
    from: person.images,
    pageSize: PAGE_SIZE,
    each: tile,
    draw: (items) => tiles("Photos", items),
    empty: emptyState({
      icon: "photo",
      title: "No photos",
      text: "Without one, this person is never named.",
    }),
  });
  await list.show();
  if (may("write")) acceptFiles(addPhotos, signal);

  const details = metadataList(person.metadata);
  return [
    backLink("All people", linkBackTo(gallery, "people")),
    pageHeader(
      person.display_name ?? person.name,
      [person.display_name && `${person.name} · `, photos(person.image_count)],
      fileButton(
        "Add photos",
        {
          kind: "primary",
          icon: "plus",
          needs: "write",
          input: { multiple: true, accept: PHOTO_TYPES },
        },
        addPhotos,
      ),
      action("Edit", "edit", () => editDetails(gallery, person, reload)),
      gallery.keep_visits_days > 0 &&
        linkButton("Visits", linkToVisits(gallery, person), { icon: "visits" }),
      action("Merge", "people", merge),
      action("Download their data", "download", save),
      action("Erase person", "trash", erase, "risky"),
    ),
    details && card(null, details),
    list.element,
    await personsAccessLog(context, person),
  ];
}
