import { runPanel } from "../enroll/outcomes.js";
import { review } from "../enroll/review.js";
import { forgetRun, runOf } from "../enroll/run.js";
import { ZipRun, zipNameOf } from "../enroll/zip-run.js";
import { jobsOf } from "../jobs.js";
import { remember } from "../routes.js";
import { fill, h, muted } from "../ui/dom.js";
import { notice, toast, withCode } from "../ui/feedback.js";
import { PHOTO_TYPES, acceptFiles, dropZone, fileButton } from "../ui/files.js";
import { icon } from "../ui/icons.js";
import { jobHistory } from "../ui/job-history.js";
import { pageHeader } from "../ui/layout.js";

const TIPS = [
  [
    "folder",
    "A folder for each person",
    "`Ada/1.jpg` and `Ada/2019/beach.jpg` both go to Ada. You see the names before any photo is stored.",
  ],
  [
    "photo",
    "Three photos or more",
    "Photos from different days work best. JPEG, PNG, HEIC, WebP and more are read.",
  ],
  [
    "check",
    "Safe to repeat",
    "A photo that a person has already is not added twice, and one bad file stops nothing.",
  ],
];

const tip = ([symbol, title, text]) =>
  h("li", {}, icon(symbol), h("strong", {}, title), muted(withCode(text)));

export async function enrollView(context) {
  const { gallery, signal } = context;
  const body = h("div", { class: "stack" });
  if (runOf(gallery) instanceof ZipRun && runOf(gallery).isSettled) forgetRun(gallery);
  let jobs = await jobsOf(gallery, "import", signal);

  function showStart(error) {
    forgetRun(gallery);
    fill(
      body,
      error && notice("error", error.message),
      dropZone(
        "Drop photos, a folder or a zip here",
        "Give a folder with one subfolder for each person, or a few photos of one person.",
        fileButton(
          "Choose a folder",
          { kind: "primary", icon: "folder", input: { webkitdirectory: true } },
          showReview,
        ),
        fileButton(
          "Choose photos or a zip",
          { icon: "photo", input: { multiple: true, accept: `${PHOTO_TYPES},.zip` } },
          showReview,
        ),
      ),
      earlierImports() ?? h("ul", { class: "tips" }, TIPS.map(tip)),
    );
  }

  async function restart() {
    jobs = await jobsOf(gallery, "import", signal);
    showStart();
    body.querySelector("button").focus();
  }

  const earlierImports = () =>
    jobHistory(
      jobs.filter((job) => job.finished_at),
      {
        title: "Earlier imports",
        noun: "report",
        deletion: "The list of its files is deleted. The photos that it enrolled stay.",
        draw: (job, signal) => runPanel({ gallery, signal }, new ZipRun(gallery, { job })),
        onDelete: restart,
        nameOf: zipNameOf,
        signal,
      },
    );

  async function showReview(files) {
    if (runOf(gallery)?.state === "running")
      return toast("Wait for this enrollment to finish, or stop it.", "error");
    try {
      fill(
        body,
        await review(context, files, { onStart: start, onFiles: showReview, onCancel: restart }),
      );
      body.querySelector("[name=name]:enabled, [type=submit]").focus();
    } catch (error) {
      showStart(error);
    }
  }

  function start(run) {
    remember({ job: null }); // so that Back shows this report, and not one that was chosen before
    run.start();
    fill(body, runPanel(context, run, restart));
  }

  // An import goes on in the server, so it may have been started before a reload or elsewhere.
  const job = !runOf(gallery) && jobs.findLast((job) => !job.finished_at);
  if (job) new ZipRun(gallery, { job }).start();
  if (runOf(gallery)) fill(body, runPanel(context, runOf(gallery), restart));
  else showStart();

  // An ended run is shown once. After that its names would only go stale.
  signal.addEventListener("abort", () => runOf(gallery)?.isSettled && forgetRun(gallery));
  acceptFiles(showReview, signal);
  return [pageHeader("Enroll", "Add people to the gallery from their photos."), body];
}
