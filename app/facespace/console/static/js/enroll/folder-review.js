// Shows whom a folder or loose photos would enroll, and starts no plan that the server doubts.

import { count, people, photos } from "../format.js";
import { peopleFound } from "../ui/chips.js";
import {
  button,
  buttonRow,
  choice,
  choices,
  field,
  form,
  smallButton,
  submitButton,
  textInput,
} from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { notice } from "../ui/feedback.js";
import { card } from "../ui/layout.js";
import { personChooser } from "../ui/person-chooser.js";
import { planPreview } from "../ui/slot.js";
import { folderOf, planFolder } from "./folder-plan.js";
import { leftOut } from "./outcomes.js";
import { PhotoRun } from "./photo-run.js";

const UNSETTLED = "Nothing was enrolled. Give a depth, or say that the photos are one person's.";

export async function folderReview({ gallery, signal }, files, { onStart, onFiles, onCancel }) {
  const [first, folder] = [await planFolder(gallery, files, { signal }), folderOf(files)];
  // Loose photos may be one person's, or one for each person.
  const levelOf = ({ path }) => path.split("/").length - (folder ? 1 : 0);
  const isFlat = first.photos.every((photo) => levelOf(photo) === 1);
  // A photo beside the people's folders would be a person itself, which may be why the server doubts.
  const loose = new Set(
    first.photos.filter((photo) => levelOf(photo) === first.depth).map(({ file }) => file),
  );
  const leaveOut = () => (preview.stop(), onFiles(files.filter(({ file }) => !loose.has(file))));
  const isMixed = first.doubt !== null && loose.size > 0 && loose.size < first.photos.length;

  // A depth settles the names, as it does in any import. Without one, the faces are judged.
  const depth = textInput({ type: "number", min: 1, oninput: () => (latest = preview.show()) });
  const evidence = () => (depth.value ? { depth: depth.value } : { sample: first.sample });
  const ask = (options) => planFolder(gallery, files, { ...options, ...evidence() });
  const preview = planPreview(signal, "Checking the names", ask, planned);
  let latest = null;

  const suggested = isFlat && folder.normalize();
  const chooser = personChooser({ gallery, signal }, { newcomers: "expected", value: suggested });
  const ofOne = h("fieldset", { class: "stack" }, chooser.element);
  const ofMany = h(
    "fieldset",
    { class: "stack" },
    preview.element,
    isMixed && buttonRow(smallButton(`Leave out ${count(loose.size, "loose photo")}`, leaveOut)),
    field("Depth (optional)", depth, "The level that names the people: 1 is the folder's entries."),
  );
  const setMode = (isOnePerson) => {
    ofOne.hidden = ofOne.disabled = !isOnePerson;
    ofMany.hidden = ofMany.disabled = isOnePerson;
    if (!isOnePerson) latest ??= preview.show();
  };
  const mode = (isOnePerson, ...words) =>
    choice(
      {
        name: "mode",
        checked: isOnePerson === isFlat,
        onchange: () => setMode(isOnePerson),
      },
      ...words,
    );
  setMode(isFlat);

  async function start() {
    if (!ofOne.hidden) {
      const { id, name } = await chooser.chosen();
      if (!ofOne.isConnected) return; // cancelled while the name was looked up
      preview.stop();
      const named = first.photos.map((photo) => ({ ...photo, subject: name }));
      return onStart(new PhotoRun(gallery, named, first, new Map(id && [[name, id]])));
    }
    const awaited = latest;
    const plan = await awaited;
    // While the faces were judged, the user may have left, or changed an option.
    if (awaited !== latest || ofMany.hidden || !ofMany.isConnected) return;
    if (plan?.doubt) throw new Error(UNSETTLED);
    if (plan) onStart(new PhotoRun(gallery, plan.photos, plan));
    else latest = preview.show();
  }

  return card(
    `${photos(first.photos.length)} to enroll`,
    leftOut(first),
    form(
      [
        choices(
          "Whose are they?",
          mode(true, "One person's", "All go under the name that you give."),
          mode(false, `Named after the ${isFlat ? "files" : "folders"}`, "Each is one person."),
        ),
        ofOne,
        ofMany,
      ],
      [
        submitButton(`Enroll ${photos(first.photos.length)}`),
        button("Cancel", { onclick: () => (preview.stop(), onCancel()) }),
      ],
      start,
    ),
  );
}

function planned({ doubt, photos: named, unplaced }) {
  const groups = [...Map.groupBy(named, ({ subject }) => subject)];
  return [
    doubt ? notice("warning", doubt) : h("p", {}, `That makes ${people(groups.length)}.`),
    peopleFound(groups.map(([name, own]) => [name, own.length])),
    leftOut({ unplaced }),
  ];
}
