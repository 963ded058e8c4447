// Which network compares a gallery's faces, and the switch to another.

import { galleryPath, get, patch } from "../api.js";
import { number, people, photos } from "../format.js";
import { newestJob } from "../jobs.js";
import { button, buttonRow, choice, choices, form, submitButton } from "../ui/controls.js";
import { muted } from "../ui/dom.js";
import { toast, withCode } from "../ui/feedback.js";
import { failureOf, jobMonitor } from "../ui/job-monitor.js";
import { card } from "../ui/layout.js";

export async function embedderCard({ gallery, signal, reload }) {
  const { items } = await get("v1/embedders", { signal });
  const { embedder: current, next_embedder: next } = gallery;

  async function report() {
    const now = await get(galleryPath(gallery), { signal });
    if (!now.next_embedder) toast(`Faces are now compared by ${now.embedder}.`);
    await reload();
  }
  const switchTo = (embedder) => patch(galleryPath(gallery), { json: { embedder } }).then(report);

  const monitor = jobMonitor(signal);
  const job = next && (await newestJob(gallery, "recompute", signal));
  // A job that has succeeded since the gallery was read is watched too, so that the card catches up.
  const isRunning = job && !job.error;
  if (isRunning) monitor.watch(job, `Switching to ${next}`, { cancellable: false }).then(report);

  const option = ({ name, size, people: fitted, created_at: added }) =>
    choice(
      { name: "embedder", value: name, checked: name === (next ?? current) },
      name,
      `${added ? "Added" : "Built in"} · ${number(size)} numbers for a face · thresholds from ${people(fitted)}`,
    );
  const chooser = () =>
    form(
      [
        choices("Network", items.map(option)),
        muted(
          `A switch reads the gallery's ${photos(gallery.image_count)} again. The old network answers meanwhile.`,
        ),
      ],
      submitButton("Switch", ""),
      (data) => switchTo(data.get("embedder")),
    );
  const callOff = () =>
    buttonRow(button("Call off the switch", { onclick: () => switchTo(current) }));
  return card(
    "Embedder",
    muted(`Faces are compared by the network ${current}.`),
    failureOf(job, "The switch"),
    monitor.element,
    items.length === 1 && muted(withCode("To add another, run `facespace embedders add`.")),
    items.length > 1 && !isRunning && chooser(),
    next && callOff(),
  );
}
