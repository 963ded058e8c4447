// The table of a gallery's models: a row for each version that a user trained, with its refits.

import { everyItem, galleryPath, get, post, remove } from "../api.js";
import { count, duration, moment, number, percent, size } from "../format.js";
import { button, buttonRow, iconButton, smallButton } from "../ui/controls.js";
import { confirmErasure, showDialog } from "../ui/dialog.js";
import { h, muted } from "../ui/dom.js";
import { badge, notice, toast } from "../ui/feedback.js";
import { card, sectionHeader, table } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { imageOf } from "../ui/thumbnail.js";
import { inPlainWords, labelOf } from "../wording.js";

const PAGE_SIZE = 10;
const HEADINGS = ["Version", "Method", "Trained on", "Rank-one", "Status"];

const lines = (first, ...more) => [
  h("div", {}, first),
  more.map((line) => line && h("small", {}, line)),
];

/** Newest first. `current` is the fit that stands for the version: none if all are erased. */
function versionsOf(models) {
  const families = Map.groupBy(models, (model) => model.refit_of ?? model.version);
  return [...families.values()].toReversed().map((fits) => {
    const kept = fits.filter((fit) => !fit.erased);
    return { original: fits[0], fits, current: kept.find((fit) => fit.active) ?? kept.at(-1) };
  });
}

export async function versionsCard(context) {
  const { models, comparison, compare, signal } = context;
  const { usable = [], erased = [] } = Object.groupBy(versionsOf(models), ({ current }) =>
    current ? "usable" : "erased",
  );
  const list = pagedList(signal, {
    from: usable,
    pageSize: PAGE_SIZE,
    each: (version) => cells(context, version),
    draw: (records) => table("Versions", HEADINGS, [...records, untrained(context)]),
  });
  await list.show();
  return card(
    null,
    sectionHeader(
      "Versions",
      "Comparing trains each version's settings on part of the photos, and tests on the rest.",
      button("Compare accuracy", { icon: "evaluate", onclick: compare }),
    ),
    comparison?.outdated &&
      notice("info", "The gallery has changed since the last comparison. Compare again."),
    list.element,
    erased.length > 0 && erasedList(erased),
  );
}

function cells(context, version) {
  const { original, fits, current } = version;
  const refits = `Refitted ${fits.length === 2 ? "once" : count(fits.length - 1, "time")}`;
  return [
    lines(
      h("strong", {}, `Version ${original.version}`),
      moment(original.created_at),
      current !== original && `${refits}; now version ${current.version}`,
    ),
    lines(original.method, settingsOf(original)),
    lines(
      size(current),
      `${number(current.dimensions)} dimensions · ${duration(current.training_seconds)}`,
    ),
    accuracyOf(context, original.version),
    actions(context, version),
  ];
}

const settingsOf = ({ params }) =>
  Object.entries(params)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${labelOf(name)}: ${value}`)
    .join(", ");

function untrained(context) {
  const { gallery, refresh } = context;
  const use = async () => {
    await post(galleryPath(gallery, "models", "deactivate"));
    toast("The untrained matcher answers.");
    await refresh();
  };
  const isChosen = gallery.active_model === null && !gallery.needs_refit;
  return [
    h("strong", {}, "Untrained"),
    "nearest-mean",
    "–",
    accuracyOf(context, null),
    buttonRow(
      gallery.needs_refit && badge("Answering meanwhile", "success"),
      isChosen ? badge("Active", "success") : smallButton("Go back to this", use),
    ),
  ];
}

const erasedList = (versions) =>
  h(
    "details",
    {},
    h("summary", {}, count(versions.length, "erased version")),
    muted("They were deleted, or photos that they had learned from were."),
    h("ul", {}, versions.map(erasedItem)),
  );

const erasedItem = ({ original: fit }) =>
  h("li", {}, `Version ${fit.version}: ${fit.method} `, h("small", {}, settingsOf(fit)));

/** Figures of other photos than today's are left out. */
const accuracyOf = ({ comparison }, version) =>
  rankOne(
    comparison?.outdated ? null : comparison?.versions.find((each) => each.version === version),
  );

/** An evaluation's rank-one rate over its confidence interval, or why there is none. */
export const rankOne = (result) =>
  result?.rank_one === null
    ? h("small", {}, inPlainWords(result.error))
    : lines(percent(result?.rank_one), result?.rank_one_interval.map(percent).join(" to "));

function actions({ gallery, signal, refresh }, { original, current }) {
  const name = `Version ${original.version}`;
  const path = (fit, ...more) => galleryPath(gallery, "models", fit.version, ...more);
  const activate = async () => {
    await post(path(current, "activate"));
    const { gallery: now } = await refresh();
    if (now.needs_refit) toast(`${name} is being refitted, since the gallery has changed.`);
    else if (now.active_model === original.version) toast(`${name} is active.`);
    else toast(`${name} is active, as its refit: version ${now.active_model}.`);
  };
  const erase = () =>
    confirmErasure({
      title: `Delete version ${original.version}?`,
      text: `What it has learned is erased, in its refits too. The photos stay.${current.active ? " The untrained matcher takes over." : ""}`,
      action: "Delete",
      // Read again, since a refit may have been added after the page was drawn.
      async submit() {
        const models = await everyItem(galleryPath(gallery, "models"), {});
        const now = versionsOf(models).find((each) => each.original.version === original.version);
        // Each deletion also clears the disk of the earlier ones, so only the last one's warning
        // counts. That one is sent even if it is erased, since it may still be the chosen model.
        for (const fit of now.fits.slice(0, -1).filter((fit) => !fit.erased))
          await remove(path(fit)).catch((error) => {
            if (error.code !== "erasure_pending") throw error;
          });
        await remove(path(now.fits.at(-1)));
      },
      done: refresh,
    });
  const showBasis = async () => {
    const png = await get(path(current, "basis"), { signal });
    const picture = await imageOf(png, `The basis faces of version ${current.version}`);
    const content = [
      muted(`The leading directions that ${current.method} learned, each drawn as a face.`),
      h("div", { class: "picture" }, picture),
    ];
    showDialog(`Basis faces of version ${current.version}`, content, { wide: true });
  };
  const status = gallery.needs_refit
    ? badge("Awaiting its refit", "warning")
    : badge("Active", "success");
  return buttonRow(
    current.active ? status : smallButton("Activate", activate),
    gallery.features === "pixels" && smallButton("Basis faces", showBasis),
    iconButton(`Delete version ${original.version}`, "trash", { onclick: erase }),
  );
}
