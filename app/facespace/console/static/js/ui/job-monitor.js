// Shows jobs' progress, with a way to cancel them.

import { isAbort } from "../api.js";
import { moment } from "../format.js";
import { cancelJob, followJob, wasCancelled } from "../jobs.js";
import { currentKey, session } from "../session.js";
import { inPlainWords } from "../wording.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { RECONNECTING, notice, progressBar, toast } from "./feedback.js";

// By id, the jobs whose page the user has left. Aborting one ends the watch on it.
const leftRunning = new Map();

/**
 * `watch` resolves to the job once it has ended, or to null if it was deleted. Either way the page
 * should then read the server's state again. It rejects with an abort if the user leaves.
 */
export function jobMonitor(viewSignal) {
  const element = h("div", { class: "stack" });

  async function watch(job, activity, { cancellable = true } = {}) {
    const cancel = async () => {
      const ended = await cancelJob(job);
      if (wasCancelled(ended)) toast("Cancelled.");
      else toast("It had finished already, so it was not cancelled.", "warning");
    };
    const bar = progressBar(cancellable && button("Cancel", { onclick: cancel }));
    const panel = element.appendChild(h("div", { class: "card" }, bar.element));
    panel.scrollIntoView({ block: "nearest" });
    leftRunning.get(job.id)?.abort();
    try {
      return await followJob(job, viewSignal, ({ status, progress }, isConnected) => {
        const doing = status === "queued" ? `${activity} (queued)` : activity;
        bar.update(isConnected ? doing : RECONNECTING, progress);
      });
    } catch (error) {
      if (isAbort(error) && currentKey()) watchFromElsewhere(job, activity);
      throw error;
    } finally {
      panel.remove();
    }
  }
  return { element, watch };
}

/** Says why a job failed, if it did. `what` is the subject of that sentence. */
export const failureOf = (job, what, ...more) =>
  job?.error &&
  !wasCancelled(job) &&
  notice(
    "error",
    `${what} failed on ${moment(job.finished_at)}. ${inPlainWords(job.error.detail)}`,
    more,
  );

async function watchFromElsewhere(job, activity) {
  const watching = new AbortController();
  leftRunning.get(job.id)?.abort();
  leftRunning.set(job.id, watching);
  const ended = await followJob(job, watching.signal);
  leftRunning.delete(job.id);
  if (ended?.error && !wasCancelled(ended))
    toast(`${activity} failed. ${inPlainWords(ended.error.detail)}`, "error");
}

session.addEventListener("change", () => leftRunning.forEach((watching) => watching.abort()));
