// Uploads a zip, and follows the server's import of it.

import { Problem } from "../api.js";
import { number } from "../format.js";
import { cancelJob, followJob, startJob, wasCancelled } from "../jobs.js";
import { RECONNECTING } from "../ui/feedback.js";
import { inPlainWords } from "../wording.js";
import { Run } from "./run.js";

const NAMES_IN_TITLE = 3;
const DELETED = "The import was deleted, or the gallery was emptied.";

// A zip is often named after a person, and the server keeps no name that an erasure couldn't find.
// So only the tab that sent a zip knows what it was called.
const itemOf = (job) => `facespace-zip-${job.id}`;
export const zipNameOf = (job) => sessionStorage.getItem(itemOf(job));

export class ZipRun extends Run {
  #form;
  #job;
  #upload = null;

  /** Give the `form` to upload, or a `job` that the server has already. */
  constructor(gallery, { form, job }) {
    super(gallery);
    this.#form = form;
    this.#job = job;
    this.needsThisTab = !job;
    if (job?.finished_at) this.state = this.#takeResult() ? "done" : "interrupted";
  }

  /** The zip's name, or failing that the first people in it. */
  get title() {
    const name = this.#form?.archive.name ?? zipNameOf(this.#job);
    const found = [...new Set(this.outcomes.map(({ subject }) => subject).filter(Boolean))];
    const more =
      found.length > NAMES_IN_TITLE ? ` and ${number(found.length - NAMES_IN_TITLE)} more` : "";
    return (
      name ?? (found.length > 0 && `A zip of ${found.slice(0, NAMES_IN_TITLE).join(", ")}${more}`)
    );
  }

  get canResume() {
    const wasRefused = this.error?.status < 500;
    return !wasRefused && Boolean(this.#form);
  }

  get counts() {
    return this.#job?.so_far ?? super.counts;
  }

  /** Once it has ended, the server's report can stand in for it. */
  get isSettled() {
    return Boolean(this.#job?.finished_at);
  }

  async work(signal) {
    if (!this.#job || this.#job.finished_at) this.#job = await this.#send(signal);
    this.needsThisTab = false;
    if (this.isStopping) await cancelJob(this.#job);
    this.#job = await followJob(this.#job, signal, (job, isConnected) => {
      this.#job = job;
      const activity = isConnected ? "Enrolling the zip's photos" : RECONNECTING;
      this.update({ activity, progress: job.progress });
    });
    if (!this.#job) throw new Problem({ status: 404, detail: DELETED });
    return this.#takeResult();
  }

  async stop() {
    this.#upload?.abort();
    if (this.#job) await cancelJob(this.#job);
    await super.stop();
  }

  async #send(runSignal) {
    this.#job = null;
    this.#upload = new AbortController();
    this.update({ needsThisTab: true, outcomes: [] });
    const onUpload = (progress) => {
      // Once it has all of the zip the server starts, so from then on only the job can be stopped.
      if (progress === 1) this.#upload = null;
      this.update({ activity: progress < 1 ? "Uploading the zip" : "Reading the zip", progress });
    };
    const signal = AbortSignal.any([runSignal, this.#upload.signal]);
    const job = await startJob(this.gallery, "import", { form: this.#form, signal, onUpload });
    sessionStorage.setItem(itemOf(job), this.title);
    return job;
  }

  /** Says whether the import got to its end. A stopped one has a report too. */
  #takeResult() {
    const { result, error } = this.#job;
    this.outcomes = result.files.map(({ file, detail, ...outcome }) => ({
      ...outcome,
      path: file,
      detail: detail && inPlainWords(detail),
    }));
    this.omitted = result;
    this.findings = result.audit ? result.audit.images.length + result.audit.pairs.length : 0;
    this.error = error && !wasCancelled(this.#job) ? new Problem(error) : null;
    return !error;
  }
}
