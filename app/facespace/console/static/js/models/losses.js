// An erasure also takes every trained version that learned from the erased photos.

import { everyItem, galleryPath } from "../api.js";

/** Resolves to a sentence on the versions that go with these images, or to "" if none does. */
export async function versionsLostWith(gallery, images) {
  const models = await everyItem(galleryPath(gallery, "models"), {});
  const hasSeen = (model) => (image) => new Date(image.created_at) <= new Date(model.created_at);
  const lost = models.filter((model) => !model.erased && images.some(hasSeen(model)));
  const numbers = [...new Set(lost.map((model) => String(model.refit_of ?? model.version)))];
  if (!numbers.length) return "";
  const which = `${numbers.length > 1 ? "versions" : "version"} ${new Intl.ListFormat("en").format(numbers)}`;
  const refit = lost.some((model) => model.active) ? " The active one is trained again." : "";
  return ` Trained versions that learned from this face are erased too: ${which}.${refit}`;
}
