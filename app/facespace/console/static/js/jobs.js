// Training, import and evaluation go on in the server, which keeps their results. The console only
// watches.

import { everyItem, galleryPath, get, isPassing, pause, post, remove } from "./api.js";

const FIRST_POLL_SECONDS = 0.1;
const LONGEST_POLL_SECONDS = 1;

export const jobPath = (job) => `v1/jobs/${job.id}`;

export const startJob = (gallery, route, options) =>
  post(galleryPath(gallery, ...route.split("/")), { ...options, query: { wait: 0 } });

/** Resolves to the job as it then is. It may have succeeded first. */
export const cancelJob = (job) => post(`${jobPath(job)}/cancel`);

export const deleteJob = (job) => remove(jobPath(job));

export const wasCancelled = (job) => job.error?.code === "cancelled";

/**
 * Resolves to the job once it has ended in any way, or to null if it has been deleted. It outlasts
 * a lost connection, as the job does. `onProgress` gets the job, and whether the server answers.
 */
export async function followJob(job, signal, onProgress) {
  let [seconds, isConnected] = [FIRST_POLL_SECONDS, true];
  for (let isRead = false; !(isRead && job.finished_at); isRead = isConnected) {
    onProgress?.(job, isConnected);
    await pause(seconds, signal);
    seconds = Math.min(1.5 * seconds, LONGEST_POLL_SECONDS);
    try {
      job = await get(jobPath(job), { signal, attempts: 1 });
      isConnected = true;
    } catch (error) {
      if (error.status === 404) return null;
      if (!isPassing(error)) throw error;
      isConnected = false;
    }
  }
  return job;
}

/** Newest first, and without their results. */
export const jobsOf = (gallery, kind, signal) =>
  everyItem(galleryPath(gallery, "jobs"), { query: { kind }, signal });

export async function newestJob(gallery, kind, signal) {
  const page = await get(galleryPath(gallery, "jobs"), { query: { kind, limit: 1 }, signal });
  return page.items[0];
}
