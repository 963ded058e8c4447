import { get } from "../api.js";
import { jobsOf, startJob, wasCancelled } from "../jobs.js";
import { evaluationForm } from "../models/evaluation-form.js";
import { reportOf } from "../models/report.js";
import { remember } from "../routes.js";
import { fill, h } from "../ui/dom.js";
import { jobHistory } from "../ui/job-history.js";
import { jobMonitor } from "../ui/job-monitor.js";
import { card, nobodyEnrolled, pageHeader } from "../ui/layout.js";

export async function evaluateView({ gallery, signal }) {
  const header = pageHeader(
    "Evaluate",
    "Measure how well each method does on your own photos. No model is changed.",
  );
  if (gallery.image_count === 0) {
    return [
      header,
      nobodyEnrolled(gallery, "An evaluation needs several people, with two or more photos each."),
    ];
  }
  const monitor = jobMonitor(signal);
  const results = h("div", { class: "stack" });

  async function refresh() {
    const jobs = await jobsOf(gallery, "evaluate", signal);
    const history = jobHistory(
      jobs.filter((job) => job.finished_at && !wasCancelled(job)),
      {
        title: "Results",
        noun: "evaluation",
        deletion: "Its figures and its report are deleted.",
        draw: (job, signal) => reportOf(gallery, job, signal),
        onDelete: refresh,
        signal,
      },
    );
    fill(results, history);
    return jobs;
  }

  async function follow(job) {
    const ended = await monitor.watch(job, "Evaluating");
    if (!ended || wasCancelled(ended)) return;
    remember({ job: ended.id });
    await refresh();
    results.querySelector("h2").focus();
  }
  const evaluate = async (json) => follow(await startJob(gallery, "evaluate", { json }));

  const [methods, jobs] = await Promise.all([get("v1/methods", { signal }), refresh()]);
  jobs.filter((job) => !job.finished_at).forEach(follow);
  return [header, card(null, evaluationForm(gallery, methods, evaluate)), monitor.element, results];
}
