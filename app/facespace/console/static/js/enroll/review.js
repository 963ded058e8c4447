// Before anything is stored, the user sees whom the files will be enrolled as.

import { planFolder } from "./folder-plan.js";
import { folderReview } from "./folder-review.js";
import { PhotoRun } from "./photo-run.js";
import { zipReview } from "./zip-review.js";

const isZip = ({ path }) => /^[^/]*\.zip$/i.test(path);

/** A form that calls `onStart` with a run, or `onFiles` with fewer files. Throws if the files are of no use. */
export async function review(context, files, actions) {
  if (files.some(isZip)) {
    if (files.length > 1) throw new Error("Give one zip at a time, with nothing beside it.");
    return zipReview(context, files[0].file, actions);
  }
  if (files.some(({ path }) => /^([^/]+\/)?facespace\.json$/.test(path))) {
    throw new Error(
      "This is an unpacked export. Give it as a zip, so that its names, chosen faces and known strangers are read from `facespace.json`.",
    );
  }
  const sorted = files.toSorted((a, b) => a.path.localeCompare(b.path));
  return folderReview(context, sorted, actions);
}

/** A run for photos whose person is known already. */
export async function runForPerson(gallery, files, person) {
  const { id, name } = person;
  const plan = await planFolder(gallery, files);
  const named = plan.photos.map((photo) => ({ ...photo, subject: name }));
  return Object.assign(new PhotoRun(gallery, named, plan, new Map([[name, id]])), { person });
}
