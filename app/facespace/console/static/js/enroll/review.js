// Before anything is sent, the user sees whom the files will be enrolled as.

import { galleryPath, post } from "../api.js";
import { count, number, people, photos } from "../format.js";
import {
  button,
  choice,
  choices,
  field,
  form,
  select,
  submitButton,
  textInput,
} from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { badge } from "../ui/feedback.js";
import { card } from "../ui/layout.js";
import { personField } from "../ui/name-input.js";
import { PhotoRun } from "./photo-run.js";
import { ZipRun } from "./zip-run.js";

const MAX_ZIP_BYTES = 2 * 2 ** 30;
const NAMES_SHOWN = 24;
const ENCODINGS = [
  ["utf-8", "Unicode (most zips)"],
  ["cp437", "US (cp437)"],
  ["cp850", "Western European (cp850)"],
  ["cp852", "Central European (cp852)"],
  ["cp866", "Cyrillic (cp866)"],
  ["cp932", "Japanese (cp932)"],
  ["cp949", "Korean (cp949)"],
  ["gbk", "Chinese, simplified (gbk)"],
  ["cp950", "Chinese, traditional (cp950)"],
];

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
  return photoReview(context, reading, files.length - reading.found.length, actions);
}

/** For photos whose person is known already. */
export async function runForPerson(gallery, files, subject) {
  const { found } = await readPaths(gallery, files);
  const named = found.map((photo) => ({ ...photo, subject }));
  return new PhotoRun(gallery, named, files.length - found.length);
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
  if (found.length) return { ...reading, folder, found };
  throw new Error(
    reading.unnamed_folders.length
      ? "No folder has a person's name yet. Rename those that you want, and choose it again."
      : "There are no photos among those files.",
  );
}

function zipReview({ gallery }, archive, { onStart, onCancel }) {
  if (archive.size > MAX_ZIP_BYTES) {
    throw new Error(
      "A zip may have 2 GB at most. Unpack it and give the folder, which may be of any size.",
    );
  }
  const encoding = select(ENCODINGS);
  const subject = textInput();
  const depth = textInput({ type: "number", min: 1 });
  return card(
    archive.name,
    h(
      "p",
      { class: "muted" },
      "Each folder in the zip becomes a person. A photo that lies beside the folders is named after its file.",
    ),
    form(
      [
        field("Whose are they? (optional)", subject, "Give a name if all are one person's."),
        field("Depth (optional)", depth, "The level that names the people: 1 is the zip's top."),
        field(
          "Encoding of the file names",
          encoding,
          "Only zips from Windows may need another choice.",
        ),
      ],
      [submitButton("Enroll the zip"), button("Cancel", { onclick: onCancel })],
      () => {
        const hints = { encoding: encoding.value, subject: subject.value.trim() };
        onStart(new ZipRun(gallery, { form: { archive, ...hints, depth: depth.value } }));
      },
    ),
  );
}

function photoReview({ gallery, signal }, reading, ignored, { onStart, onCancel }) {
  const { found, folder, doubt, unnamed_folders: unnamed } = reading;
  // Loose photos may be one person's, or one for each person.
  const isFlat = found.every(({ path }) => !path.slice(folder.length + 1).includes("/"));
  const seemsOnePerson = isFlat || Boolean(doubt);
  const counts = new Map();
  for (const { subject } of found) counts.set(subject, (counts.get(subject) ?? 0) + 1);

  const suggested = isFlat && folder.normalize();
  const nameField = h("fieldset", {}, personField(gallery, signal, { value: suggested }));
  const names = nameList(counts);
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
  const why = unnamed.length ? "no photo, or in a folder that is still unnamed" : "no photo";

  return card(
    `${photos(found.length)} to enroll`,
    ignored > 0 && h("p", { class: "muted" }, `Left out, as ${why}: ${count(ignored, "file")}.`),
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
        onStart(new PhotoRun(gallery, named, ignored));
      },
    ),
  );
}

function nameList(counts) {
  const rest = counts.size - NAMES_SHOWN;
  return h(
    "ul",
    { class: "chips", "aria-label": "People found" },
    [...counts]
      .slice(0, NAMES_SHOWN)
      .map(([name, n]) => h("li", {}, badge([name, h("small", {}, number(n))]))),
    rest > 0 && h("li", { class: "muted" }, `and ${number(rest)} more`),
  );
}
