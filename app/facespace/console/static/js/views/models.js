import { everyItem, galleryPath, get } from "../api.js";
import { deleteJob, jobPath, newestJob, startJob } from "../jobs.js";
import { trainForm } from "../models/train-form.js";
import { versionsCard } from "../models/versions.js";
import { smallButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { notice, toast } from "../ui/feedback.js";
import { failureOf, jobMonitor } from "../ui/job-monitor.js";
import { card, nobodyEnrolled, pageHeader } from "../ui/layout.js";

const ACTIVITIES = {
  train: "Training",
  refit: "Refitting to the gallery's changes",
  compare: "Comparing the versions",
};

export async function modelsView({ gallery, signal }) {
  const header = pageHeader(
    "Models",
    "Training is optional: it learns what tells this gallery's people apart.",
  );
  const monitor = jobMonitor(signal);
  const body = h("div", { class: "stack answer", tabindex: -1 });
  const followed = new Set();
  let asked = 0;

  /** Everything under the form is drawn from what the server says now, whatever has happened. */
  async function refresh() {
    const turn = ++asked;
    const state = await readState(gallery, signal);
    const content = await draw(state);
    if (turn !== asked) return state;
    const hadFocus = body.contains(document.activeElement);
    fill(body, content);
    if (hadFocus) body.focus({ preventScroll: true });
    for (const job of Object.values(state.jobs)) if (job && !job.finished_at) follow(job);
    return state;
  }

  async function follow(job) {
    if (followed.has(job.id)) return;
    followed.add(job.id);
    const cancellable = job.kind !== "refit";
    const ended = await monitor.watch(job, ACTIVITIES[job.kind], { cancellable });
    if (job.kind === "train" && ended?.result) toast(`Version ${ended.result.version} is trained.`);
    await refresh();
  }
  const train = async (json) => follow(await startJob(gallery, "train", { json }));
  const compare = async () => follow(await startJob(gallery, "models/compare"));

  async function draw(state) {
    const { jobs, models } = state;
    const dismiss = (job) => smallButton("Dismiss", () => deleteJob(job).then(refresh));
    return [
      failureOf(jobs.train, "The last training", dismiss(jobs.train)),
      failureOf(jobs.compare, "The last comparison", dismiss(jobs.compare)),
      state.gallery.needs_refit && [
        notice(
          "warning",
          "The gallery has changed since training, so the untrained matcher answers until a refit succeeds.",
        ),
        failureOf(jobs.refit, "The last refit"),
      ],
      models.length
        ? await versionsCard({ ...state, signal, refresh, compare })
        : notice(
            "info",
            "No model has been trained. Faces are compared with the mean of each person's photos.",
          ),
    ];
  }

  const [methods, { models }] = await Promise.all([get("v1/methods", { signal }), refresh()]);
  if (gallery.image_count === 0 && !models.length) {
    return [header, nobodyEnrolled(gallery, "A model is trained on the gallery's photos.")];
  }
  return [header, card("Train a new version", trainForm(methods, train)), monitor.element, body];
}

async function readState(named, signal) {
  // Jobs first: one that ends after this is followed, and brings another reading.
  const [train, refit, compare] = await Promise.all(
    ["train", "refit", "compare"].map((kind) => newestJob(named, kind, signal)),
  );
  const [gallery, models, compared] = await Promise.all([
    get(galleryPath(named), { signal }),
    everyItem(galleryPath(named, "models"), { signal }),
    compare?.status === "succeeded" ? get(jobPath(compare), { signal }) : null,
  ]);
  return { gallery, models, comparison: compared?.result, jobs: { train, refit, compare } };
}
