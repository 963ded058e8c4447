import { galleryPath, get, patch, post, remove } from "../api.js";
import { forgetRun } from "../enroll/run.js";
import { oneIn, people, photos } from "../format.js";
import { recentJobs } from "../jobs.js";
import { HOME, linkTo } from "../routes.js";
import { button, choice, choices, field, form, select, submitButton } from "../ui/controls.js";
import { confirmErasure, formDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast, withCode } from "../ui/feedback.js";
import { jobMonitor } from "../ui/job-monitor.js";
import { card, pageHeader, row } from "../ui/layout.js";
import { nameInput } from "../ui/name-input.js";

const CLOSED_SET = 1;
const RATES = [
  [0.001, "Strict"],
  [0.003, "Default"],
  [0.01, "Lenient"],
  [CLOSED_SET, "Closed set"],
];

export const settingsView = async (context) => [
  pageHeader(
    "Settings",
    `This gallery matches by ${context.gallery.features === "pixels" ? "pixels" : "embeddings"}.`,
  ),
  rateCard(context),
  context.gallery.embedder && (await embedderCard(context)),
  nameCard(context),
  erasureCard(context),
];

function rateCard({ gallery, reload }) {
  const input = h("input", {
    type: "number",
    min: 0,
    max: 1,
    step: "any",
    required: true,
    value: gallery.false_match_rate,
  });
  const presets = choices(
    "Usual choices",
    RATES.map(([value, title]) =>
      choice(
        { name: "preset", value, onchange: () => (input.value = value) },
        title,
        value === CLOSED_SET ? "Every stranger is named" : `${oneIn(value)} strangers`,
      ),
    ),
  );
  const markPreset = () => {
    for (const radio of presets.elements)
      radio.checked = Number(radio.value) === input.valueAsNumber;
  };
  input.addEventListener("input", markPreset);
  markPreset();

  const submit = () =>
    patch(galleryPath(gallery), { json: { false_match_rate: input.valueAsNumber } });
  const done = () => {
    toast("The rate applies from now on.");
    reload();
  };
  const confirmClosedSet = () =>
    formDialog({
      title: "Give every face a name?",
      fields: h(
        "p",
        { class: "muted" },
        "In a closed set nobody is unknown: each stranger gets the name of the closest member. Use it only if every photo shows a member.",
      ),
      action: "Name every face",
      kind: "danger",
      submit,
      done,
    });
  return card(
    "False match rate",
    h(
      "p",
      { class: "muted" },
      "The share of strangers who may be given a member's name. The lower it is, the more often a member's poor photo stays unknown.",
    ),
    form([presets, field("Rate", input)], submitButton("Save the rate"), () =>
      input.valueAsNumber === CLOSED_SET ? confirmClosedSet() : submit().then(done),
    ),
  );
}

async function embedderCard({ gallery, signal, reload }) {
  const { items } = await get("v1/embedders", { signal });
  const monitor = jobMonitor(signal);
  if (gallery.next_embedder) {
    const [job] = await recentJobs(gallery, "recompute", signal);
    const activity = `Switching to ${gallery.next_embedder}`;
    if (job) monitor.watch(job, activity, { cancellable: false }).then((done) => done && reload());
  }
  const options = items.map(({ name }) => [name, name]);
  const chosen = select(options, gallery.next_embedder ?? gallery.embedder);
  const hint = "The old one answers until every photo has been read by the new one.";
  const submit = async () => {
    await patch(galleryPath(gallery), { json: { embedder: chosen.value } });
    await reload();
  };
  return card(
    "Embedder",
    h("p", { class: "muted" }, `Faces are compared by the network ${gallery.embedder}.`),
    items.length > 1
      ? form(field("Network", chosen, hint), submitButton("Switch", ""), submit)
      : h("p", { class: "muted" }, withCode("To add another, run `facespace embedders add`.")),
    monitor.element,
  );
}

function nameCard({ gallery }) {
  const hint =
    "Programs that call the API by the old name must be changed. Tied keys keep working.";
  return card(
    "Name",
    form(
      field("Gallery name", nameInput({ value: gallery.name }), hint),
      submitButton("Rename", ""),
      async (data) => {
        const renamed = await patch(galleryPath(gallery), { json: { name: data.get("name") } });
        forgetRun(gallery);
        toast("The gallery was renamed.");
        location.replace(linkTo(renamed, "settings"));
      },
    ),
  );
}

function erasureCard({ gallery, reload }) {
  const contents = `${people(gallery.subject_count)}, ${photos(gallery.image_count)} and all known strangers`;
  const erasure = (title, text, send, done) => {
    const submit = () => {
      forgetRun(gallery);
      return send();
    };
    const onclick = () =>
      confirmErasure({
        title: `${title}?`,
        text,
        typed: gallery.name,
        action: title,
        submit,
        done,
      });
    return row(
      null,
      title,
      text,
      button(title.split(" ")[0], { kind: "risky", "aria-label": title, onclick }),
    );
  };
  return card(
    "Erase",
    h(
      "ul",
      { class: "rows" },
      erasure(
        "Empty the gallery",
        `Erases ${contents}. Settings and keys stay.`,
        () => post(galleryPath(gallery, "empty")),
        () => {
          toast("The gallery was emptied.");
          reload();
        },
      ),
      erasure(
        "Delete the gallery",
        `Erases ${contents}, with the models and the keys tied to the gallery.`,
        () => remove(galleryPath(gallery)),
        () => {
          toast("The gallery was deleted.");
          location.replace(HOME);
        },
      ),
    ),
  );
}
