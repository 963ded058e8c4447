// Makes one person of two. Details that clash are shown first, and none is dropped unasked.

import { get, post } from "../api.js";
import { changePerson, isSame, personPath, titleOf } from "../people.js";
import { choice, choices, field, select } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { fill, h, muted } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { askForPerson } from "../ui/person-chooser.js";
import { asText, metadataList } from "./details.js";

const detailsOf = ({ display_name: shown, metadata }) => [shown, metadata];

/** Asks who else the person is, and then goes on as `askToMerge`. */
export function askWhomToMerge(context, person, done) {
  askForPerson(context, {
    title: `Who is also ${titleOf(person)}?`,
    newcomers: "refused",
    action: "Next",
    submit(other) {
      if (other.id === person.id) throw new Error("Choose their other entry.");
      return other;
    },
    done: (other) => askToMerge(context, [person, other], done),
  });
}

/** `done` gets the person who remains. */
export async function askToMerge({ gallery, signal }, pair, done) {
  const read = () => Promise.all(pair.map((each) => get(personPath(gallery, each), { signal })));
  let both = await read();
  const keptName = select(
    both.map((person, at) => [at, titleOf(person)]),
    0,
    { onchange: draw },
  );
  const inOrder = () => [both[keptName.value], both[1 - keptName.value]];
  const preview = h("div", { class: "stack" });
  let merger;

  function draw() {
    merger = mergerOf(...inOrder());
    fill(preview, merger.fields);
  }

  async function submit() {
    const shown = both;
    both = await read();
    if (!isSame(shown.map(detailsOf), both.map(detailsOf))) {
      draw();
      throw new Error("Their details have changed meanwhile. Check them, and merge again.");
    }
    const [kept, other] = inOrder();
    // The details go first, so that they are safe before their owner is gone.
    await changePerson(gallery, kept, { metadata: merger.metadata() });
    const merged = await post(personPath(gallery, other, "merge"), { json: { into: kept.id } });
    return changePerson(gallery, merged, { display_name: merger.displayName() });
  }
  draw();
  formDialog({
    title: "Merge these two?",
    fields: [
      field("Name to keep", keptName, "All photos and visits go under it. This can't be undone."),
      preview,
    ],
    action: "Merge",
    submit,
    done(person) {
      toast(`Merged into ${titleOf(person)}.`);
      done(person);
    },
  });
}

/** The `fields` that settle each clash, and functions that read the outcome from them. */
function mergerOf(kept, other) {
  const fields = [];
  /** An option is a value, a title and a text. The first is chosen until the user picks another. */
  function offer(legend, ...options) {
    const name = `clash-${fields.length}`;
    const card = ([, ...words], at) => choice({ name, value: at, checked: !at }, ...words);
    const group = choices(legend, options.map(card));
    fields.push(group);
    return () => options[group.querySelector(":checked").value][0];
  }
  const from = ({ name }) => `As ${name} has it`;

  const shownAs = (person) => [person.display_name, person.display_name ?? "None", from(person)];
  const displayName = [null, kept.display_name].includes(other.display_name)
    ? () => kept.display_name
    : offer("Display name", shownAs(kept), shownAs(other));

  const [own, theirs] = [kept, other].map(({ metadata }) => new Map(Object.entries(metadata)));
  const agreed = new Map([...own, ...theirs]);
  const labels = new Set(agreed.keys());
  const clashes = [...own]
    .filter(([label, value]) => !isSame(value, agreed.get(label)))
    .map(([label, value]) => {
      let spare = label;
      for (let copy = 2; labels.has(spare); copy++) spare = `${label} ${copy}`;
      labels.add(spare);
      agreed.delete(label);
      const rival = theirs.get(label);
      return offer(
        `They differ in “${label}”`,
        [{ [label]: value, [spare]: rival }, "Keep both", `The second becomes “${spare}”`],
        [{ [label]: value }, asText(value), from(kept)],
        [{ [label]: rival }, asText(rival), from(other)],
      );
    });
  const rest = Object.fromEntries(agreed);
  fields.push(agreed.size > 0 && [muted("These details are kept:"), metadataList(rest)]);
  const metadata = () => clashes.reduce((all, chosen) => ({ ...all, ...chosen() }), rest);
  return { fields, displayName, metadata };
}
