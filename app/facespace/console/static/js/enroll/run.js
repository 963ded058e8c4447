// An enrollment in progress. It goes on while the user looks at other pages of the console.

import { isAbort } from "../api.js";
import { currentPlace } from "../routes.js";
import { ownKey, session } from "../session.js";
import { toast } from "../ui/feedback.js";

const runs = new Map();

// A tied key has one gallery, whose name may change under it.
const slotOf = (gallery) => (ownKey.gallery ? null : gallery.name);

/**
 * Fires "change". `outcomes` grows by one {path, subject, outcome, image, code, detail} for each
 * file. A subclass gives `work(signal)`, which resolves to whether it got to the end. It must heed
 * `isStopping`, and be able to carry on afterwards.
 */
export class Run extends EventTarget {
  state = "running"; // or "interrupted", or "done"
  activity = "Starting";
  progress = 0;
  error = null;
  outcomes = [];
  omitted = {}; // as `leftOut` takes it
  findings = 0;
  person = null; // on whose page it was started
  needsThisTab = true;
  isStopping = false;
  #abandoned = new AbortController();
  #working;

  constructor(gallery) {
    super();
    this.gallery = gallery;
  }

  get canResume() {
    return true;
  }

  /** How many files have had each outcome. */
  get counts() {
    const groups = Object.groupBy(this.outcomes, ({ outcome }) => outcome);
    return Object.fromEntries(Object.entries(groups).map(([kind, all]) => [kind, all.length]));
  }

  /** Whether it is over, with nothing left for the user to decide. */
  get isSettled() {
    return this.state === "done" && !this.outcomes.some((outcome) => outcome.file);
  }

  start() {
    runs.set(slotOf(this.gallery), this);
    this.update({ state: "running", error: null, isStopping: false });
    this.#working = this.work(this.#abandoned.signal).then(
      (isComplete) => this.update({ state: isComplete ? "done" : "interrupted" }),
      (error) => this.update({ state: "interrupted", error: isAbort(error) ? null : error }),
    );
    this.#working.then(() => {
      if (this.error && !this.#abandoned.signal.aborted && currentPlace().section !== "enroll")
        toast(`The enrollment was interrupted. ${this.error.message}`, "error");
    });
  }

  /** Resolves once what was under way has its outcome, so that the counts are true. */
  async stop() {
    this.update({ isStopping: true });
    await this.#working;
  }

  /** Ends this tab's part of the work for good. */
  abandon() {
    this.#abandoned.abort();
  }

  update(changes) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }
}

export const runOf = (gallery) => runs.get(slotOf(gallery));

export function forgetRun(gallery) {
  runOf(gallery)?.abandon();
  runs.delete(slotOf(gallery));
}

const isSending = (run) => run.state === "running" && run.needsThisTab;

export const hasUnsentPhotos = () =>
  [...runs.values()].some((run) => run.state !== "done" && run.needsThisTab);

/** Photos are sent to a gallery's name, so they wait while `rename` changes it. */
export async function whileRenaming(gallery, rename) {
  const run = runOf(gallery);
  const mustWait = run?.state === "running" && run.sendsOneByOne;
  if (mustWait) await run.stop();
  try {
    const renamed = await rename();
    runs.delete(slotOf(gallery));
    if (run) runs.set(slotOf(renamed), Object.assign(run, { gallery: renamed }));
    return renamed;
  } finally {
    if (mustWait && run.state !== "done") run.start();
  }
}

session.addEventListener("change", ({ detail: reasons }) => {
  if (reasons && hasUnsentPhotos())
    reasons.push("An enrollment was cut off. Give its photos again: none is added twice.");
  runs.forEach((run) => run.abandon());
  runs.clear();
});
addEventListener("beforeunload", (event) => {
  if ([...runs.values()].some(isSending)) event.preventDefault();
});
