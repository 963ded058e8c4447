// How long a gallery keeps its log of visits, and their pictures.

import { everyItem, galleryPath, get, patch } from "../api.js";
import { DAY_MS, count, days, number } from "../format.js";
import { field, form, submitButton } from "../ui/controls.js";
import { confirmCountedErasure } from "../ui/dialog.js";
import { h, muted } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { card } from "../ui/layout.js";

const MOST_DAYS = 3650;

const VISITS = {
  setting: "keep_visits_days",
  title: "Log of visits",
  text: "Notes who came, when and at which camera. Pictures have their own settings, below.",
  label: "Days to keep visits",
  what: "visits",
  async losses(gallery, since) {
    const [older, all] = await visitsBefore(gallery, since);
    return `${number(older)} of the log's ${count(all, "visit")}`;
  },
};

const PICTURES = {
  setting: "keep_pictures_days",
  title: "Pictures of members' visits",
  text: "Keeps the best face of each named visit in the log, so that you can check the name. The pictures go when their person is erased.",
  label: "Days to keep pictures",
  what: "pictures",
  async losses(gallery, since) {
    const [older] = await visitsBefore(gallery, since, { named: true });
    return `any picture of ${count(older, "named visit")}`;
  },
};

const FACES = {
  setting: "keep_unknown_days",
  title: "Faces of unknown visitors",
  text: "Keeps the best face of each visit that got no name, so that you can name it later. These people have agreed to nothing: tell them, and keep their faces no longer than you need.",
  label: "Days to keep faces",
  what: "faces",
  async losses(gallery, since) {
    const visitors = await everyItem(galleryPath(gallery, "unknown"), {});
    const before = (end) => visitors.filter((each) => !since || new Date(each[end]) < since).length;
    const [wholly, partly] = [before("last_seen_at"), before("first_seen_at")];
    const older = partly > wholly ? `, and the older faces of ${partly - wholly} more` : "";
    return `every face of ${count(wholly, "unknown visitor")}${older}, besides any unclear ones`;
  },
};

/** How many visits are older than `since`, which without it is all, and how many there are. */
async function visitsBefore(gallery, since, filter) {
  async function total(more) {
    const query = { ...filter, ...more, limit: 0 };
    return (await get(galleryPath(gallery, "visits"), { query })).total;
  }
  const staying = since ? await total({ since: since.toISOString() }) : 0;
  const all = await total();
  return [Math.max(0, all - staying), all];
}

export const retentionCards = ({ gallery }) =>
  gallery.features === "embedding" &&
  [VISITS, FACES, PICTURES].map((kept) => retentionCard(gallery, kept));

function retentionCard(gallery, { setting, title, text, label, what, losses }) {
  const limits = { min: 0, max: MOST_DAYS, step: "any", required: true };
  const input = h("input", { type: "number", value: gallery[setting], ...limits });

  async function save() {
    const wanted = input.valueAsNumber;
    const submit = () => patch(galleryPath(gallery), { json: { [setting]: wanted } });
    const done = () =>
      toast(wanted ? `From now on, ${what} are kept for ${days(wanted)}.` : `No ${what} are kept.`);
    // Not the page's figure, which someone may have raised since.
    const { [setting]: current } = await get(galleryPath(gallery));
    if (wanted >= current) return submit().then(done);

    async function describe() {
      const since = wanted && new Date(Date.now() - wanted * DAY_MS);
      // Grouping faces needs the networks. An erasure must be possible without them.
      const lost = await losses(gallery, since).catch(() => "they can't be counted just now");
      const which = wanted ? `the ${what} that are older than ${days(wanted)}` : `all ${what}`;
      return `They are kept for ${days(current)} so far. This erases ${which} at once: ${lost}.`;
    }
    await confirmCountedErasure({
      title: wanted ? `Keep ${what} for only ${days(wanted)}?` : `Keep no ${what}?`,
      action: "Erase and save",
      describe,
      submit,
      done,
    });
  }
  return card(
    title,
    muted(text),
    form(
      field(label, input, `With 0, no ${what} are kept. Older ones are erased by themselves.`),
      submitButton(`Save for ${what}`, ""),
      save,
    ),
  );
}
