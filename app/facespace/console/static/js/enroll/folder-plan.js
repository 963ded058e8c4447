// The server plans a folder's import as it plans a zip's, from the paths and a few of the photos.

import { MAX_PHOTO_MEGABYTES, galleryPath, post, requireSendable } from "../api.js";
import { inPlainWords } from "../wording.js";

/** The name of the one folder that holds all of the files, or "". */
export function folderOf(files) {
  const [top] = files[0]?.path.split("/") ?? [];
  return files.every(({ path }) => path.startsWith(`${top}/`)) ? top : "";
}

/**
 * The server's plan, with `photos`: the files to enroll, each with its `subject`. Faces are judged
 * if `sample` gives the positions of the files that an earlier plan asked for. Throws if the plan
 * has no photo.
 */
export async function planFolder(gallery, files, { depth, sample = [], ...options } = {}) {
  const start = folderOf(files).length;
  const lines = files.map(({ path }) => `${path.slice(start).replaceAll("\n", " ")}\n`);
  const photo = await Promise.all(sample.map((at) => sendable(files[at].file)));
  const form = { paths: new Blob(lines), depth, photo };
  const plan = await post(galleryPath(gallery, "import", "paths"), { form, ...options });
  const doubt = plan.doubt && inPlainWords(plan.doubt);
  const photos = files
    .map((file, at) => ({ ...file, subject: plan.subjects[at] }))
    .filter(({ subject }) => subject !== null);
  if (photos.length === 0) throw new Error(doubt);
  return { ...plan, doubt, photos };
}

/** A file that can't be sent counts as one without a face. The enrollment says what is wrong. */
const sendable = (file) =>
  requireSendable(file, "An image file", MAX_PHOTO_MEGABYTES).then(
    () => file,
    () => new Blob(),
  );
