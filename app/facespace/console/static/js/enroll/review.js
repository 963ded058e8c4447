// Before anything is sent, the user sees whom the files will be enrolled as.

import { galleryPath, post } from "../api.js";
import { people, photos } from "../format.js";
import { peopleFound } from "../ui/chips.js";
import { button, choice, choices, form, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { card } from "../ui/layout.js";
import { personField } from "../ui/name-input.js";
import { leftOut } from "./outcomes.js";
import { PhotoRun } from "./photo-run.js";
import { zipReview } from "./zip-review.js";

const isZip = ({ path }) => /^[^/]*\.zip$/i.test(path);

/** A form that calls `onStart` with a run. Throws if the files are of no use. */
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
  const reading = await readPaths(context.gallery, sorted, context.signal);
  return photoReview(context, reading, actions);
}

/** For photos whose person is known already. */
export async function runForPerson(gallery, files, { id, name }) {
  const { found, omitted } = await readPaths(gallery, files);
  const named = found.map((photo) => ({ ...photo, subject: name }));
  return new PhotoRun(gallery, named, omitted, new Map([[name, id]]));
}

/** Asks the server whose each file is. One chosen folder is read as `facespace import` reads it. */
async function readPaths(gallery, files, signal) {
  const [top] = files[0]?.path.split("/") ?? [];
  const folder = files.every(({ path }) => path.startsWith(`${top}/`)) ? top : "";
  const lines = files.map(({ path }) => `${path.slice(folder.length).replaceAll("\n", " ")}\n`);
  const form = { paths: new Blob(lines) };
  const reading = await post(galleryPath(gallery, "import", "paths"), { form, signal });
  const found = files
    .map((photo, at) => ({ ...photo, subject: reading.subjects[at] }))
    .filter(({ subject }) => subject !== null);
  const unnamed = new Set(reading.unnamed_folders);
  const isUnnamed = ({ path }) => path.split("/").some((part) => unnamed.has(part));
  const ignored = files.filter((file, at) => reading.subjects[at] === null && !isUnnamed(file));
  const omitted = { ignored: ignored.length, unnamed_folders: reading.unnamed_folders };
  if (found.length) return { ...reading, folder, found, omitted };
  throw new Error(
    unnamed.size
      ? "No folder has a person's name yet. Rename those that you want, and choose it again."
      : "There are no photos among those files.",
  );
}

function photoReview({ gallery, signal }, reading, { onStart, onCancel }) {
  const { found, folder, doubt, omitted } = reading;
  // Loose photos may be one person's, or one for each person.
  const isFlat = found.every(({ path }) => !path.slice(folder.length + 1).includes("/"));
  const seemsOnePerson = isFlat || Boolean(doubt);
  const counts = new Map();
  for (const { subject } of found) counts.set(subject, (counts.get(subject) ?? 0) + 1);

  const suggested = isFlat && folder.normalize();
  const nameField = h("fieldset", {}, personField(gallery, signal, { value: suggested }));
  const names = peopleFound([...counts]);
  const setMode = (isOnePerson) => {
    nameField.hidden = nameField.disabled = !isOnePerson;
    names.hidden = isOnePerson;
  };
  const mode = (isOnePerson, ...words) =>
    choice(
      {
        name: "mode",
        checked: isOnePerson === seemsOnePerson,
        onchange: () => setMode(isOnePerson),
      },
      ...words,
    );
  setMode(seemsOnePerson);

  return card(
    `${photos(found.length)} to enroll`,
    leftOut(omitted),
    form(
      [
        choices(
          "Whose are they?",
          mode(true, "One person's", "All go under the name that you give."),
          mode(
            false,
            isFlat ? "Named after the files" : "Named after the folders",
            `That makes ${people(counts.size)}.`,
          ),
        ),
        nameField,
        names,
      ],
      [submitButton(`Enroll ${photos(found.length)}`), button("Cancel", { onclick: onCancel })],
      (data) => {
        const subject = data.get("name");
        const named = subject === null ? found : found.map((photo) => ({ ...photo, subject }));
        onStart(new PhotoRun(gallery, named, omitted));
      },
    ),
  );
}
