import { galleryPath, get, patch, post, remove } from "../api.js";
import { forgetRun, whileRenaming } from "../enroll/run.js";
import { asPercent, count, oneIn, people, photos } from "../format.js";
import { whatIsKept } from "../identify/sightings.js";
import { HOME, linkTo } from "../routes.js";
import { embedderCard } from "../settings/embedder.js";
import { kioskCard } from "../settings/kiosk.js";
import { livenessCard } from "../settings/liveness.js";
import { retentionCards } from "../settings/retention.js";
import { button, choice, choices, field, form, nameInput, submitButton } from "../ui/controls.js";
import { ask, confirmCountedErasure } from "../ui/dialog.js";
import { h, muted } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { card, pageHeader, row, rows } from "../ui/layout.js";

const CLOSED_SET = 1;
const LENIENT = 0.01;
const RATES = [
  [0.001, "Strict"],
  [0.003, "Default"],
  [LENIENT, "Lenient"],
  [CLOSED_SET, "Closed set"],
];

export const settingsView = async (context) => [
  pageHeader(
    "Settings",
    `This gallery matches by ${context.gallery.features === "pixels" ? "pixels" : "embeddings"}.`,
  ),
  rateCard(context),
  livenessCard(context),
  retentionCards(context),
  kioskCard(context),
  context.gallery.embedder && (await embedderCard(context)),
  nameCard(context),
  erasureCard(context),
];

function rateCard({ gallery, reload }) {
  const input = h("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    required: true,
    value: asPercent(gallery.false_match_rate),
  });
  const rate = () => Number((input.valueAsNumber / 100).toPrecision(12));
  const meaning = h("span");
  const choose = (value) => {
    input.value = asPercent(value);
    explain();
  };
  const presets = choices(
    "Usual choices",
    RATES.map(([value, title]) =>
      choice({ name: "preset", value, onchange: () => choose(value) }, title, whoIsNamed(value)),
    ),
  );
  function explain() {
    for (const radio of presets.elements)
      radio.checked = radio.defaultChecked = Number(radio.value) === rate();
    meaning.textContent = rate() > 0 && rate() <= CLOSED_SET ? `${whoIsNamed(rate())}.` : "";
  }
  input.addEventListener("input", explain);
  explain();

  async function save() {
    const question = questionAbout(rate());
    if (question && !(await ask({ ...question, kind: "danger" }))) return;
    await patch(galleryPath(gallery), { json: { false_match_rate: rate() } }).catch((error) => {
      const lowest = error.lowest_false_match_rate;
      throw lowest ? new Error(`The rate must lie between ${asPercent(lowest)}% and 100%.`) : error;
    });
    toast("The rate applies from now on.");
    reload();
  }
  return card(
    "False match rate",
    muted(
      "The share of strangers who may be given a member's name. The lower it is, the more often a member's poor photo stays unknown.",
    ),
    form([presets, field("Rate, in percent", input, meaning)], submitButton("Save the rate"), save),
  );
}

const whoIsNamed = (rate) =>
  rate === CLOSED_SET ? "Every stranger is named" : `${oneIn(rate)} strangers may be named`;

function questionAbout(rate) {
  if (rate === CLOSED_SET) {
    return {
      title: "Give every face a name?",
      text: "In a closed set nobody is unknown: each stranger gets the name of the closest member. Use it only if every photo shows a member.",
      action: "Name every face",
    };
  }
  return (
    rate > LENIENT && {
      title: `Name up to ${asPercent(rate)}% of strangers?`,
      text: `That is more than the lenient choice of ${asPercent(LENIENT)}% allows. Each of them gets a member's name.`,
      action: `Save ${asPercent(rate)}%`,
    }
  );
}

function nameCard({ gallery, signal, reload }) {
  const hint = "Programs that use the old name must be changed. Tied keys keep working.";
  return card(
    "Name",
    form(
      field("Gallery name", nameInput({ value: gallery.name }), hint),
      submitButton("Rename", ""),
      async (data) => {
        const json = { name: data.get("name") };
        const renamed = await whileRenaming(gallery, () => patch(galleryPath(gallery), { json }));
        toast("The gallery was renamed.");
        if (!signal.aborted) history.replaceState(null, "", linkTo(renamed, "settings"));
        await reload();
      },
    ),
  );
}

function erasureCard({ gallery, reload }) {
  const erasure = (title, besides, send, done) => {
    const describe = async () => {
      const now = await get(galleryPath(gallery));
      const strangers = count(now.stranger_count, "known stranger");
      const kept = whatIsKept(now) && ` What it has kept of visits goes too: ${whatIsKept(now)}.`;
      return `Erases ${people(now.subject_count)}, ${photos(now.image_count)} and ${strangers}.${kept} ${besides}`;
    };
    const submit = () => {
      forgetRun(gallery);
      return send();
    };
    const question = { title: `${title}?`, typed: gallery.name, action: title };
    const onclick = () => confirmCountedErasure({ ...question, describe, submit, done });
    return row(
      null,
      title,
      `Erases every person, photo, known stranger and visit. ${besides}`,
      button(title.split(" ")[0], { kind: "risky", "aria-label": title, onclick }),
    );
  };
  return card(
    "Erase",
    rows(null, [
      erasure(
        "Empty the gallery",
        "Settings and keys stay.",
        () => post(galleryPath(gallery, "empty")),
        () => {
          toast("The gallery was emptied.");
          reload();
        },
      ),
      erasure(
        "Delete the gallery",
        "Its models and the keys that are tied to it go too.",
        () => remove(galleryPath(gallery)),
        () => {
          toast("The gallery was deleted.");
          location.replace(HOME);
        },
      ),
    ]),
  );
}
