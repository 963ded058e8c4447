// A finished evaluation: its main figures, and the server's full report.

import { get } from "../api.js";
import { count, people, percent, size } from "../format.js";
import { jobPath } from "../jobs.js";
import { button } from "../ui/controls.js";
import { download, h } from "../ui/dom.js";
import { notice } from "../ui/feedback.js";
import { failureOf } from "../ui/job-monitor.js";
import { card, sectionHeader, table } from "../ui/layout.js";
import { PROTOCOLS } from "./evaluation-form.js";
import { rankOne } from "./versions.js";

const RANKING = ["Method", "Photos each", "Rank-one"];
const ANSWERS = ["Members missed", "Members misnamed", "Strangers named"];
const TOO_FEW =
  "The test enrolled too few people to set a threshold, so it can't say what the gallery would answer. The report has more.";

export async function reportOf(gallery, job, signal) {
  if (job.error) return failureOf(job, "This evaluation");
  const { result } = job;
  const page = await get(`${jobPath(job)}/report`, { signal });
  const protocol = new Map(PROTOCOLS).get(result.protocol);
  // A closed set of pixels reproduces the papers, which have no threshold.
  const showsAnswers = result.features !== "pixels" || result.results.some((each) => each.open_set);
  const headings = showsAnswers ? [...RANKING, ...ANSWERS] : RANKING;
  const rows = result.results.map((entry) => cells(entry).slice(0, headings.length));
  const save = () =>
    download(page, `${gallery.name} evaluation ${job.finished_at.slice(0, 10)}.html`);
  return card(
    null,
    sectionHeader(
      null,
      `${size(result)} · ${protocol} · ${count(result.repeats, "repeat")}`,
      button("Download the report", { icon: "download", onclick: save }),
    ),
    result.outdated && notice("warning", "The gallery has changed since this evaluation."),
    showsAnswers && result.results.some((each) => each.service?.reason) && notice("info", TOO_FEW),
    table("Main figures", headings, rows),
    frameOf(await page.text()),
  );
}

function cells(entry) {
  const rates = entry.service?.reason ? null : entry.service;
  const tried = rates && entry.open_set;
  const tries = tried && count(tried.stranger_probes, "try", "tries");
  const strangers = tried?.strangers ? ` by ${people(tried.strangers)}` : "";
  return [
    h("strong", {}, entry.method),
    entry.train_per_subject,
    rankOne(entry),
    percent(rates?.fnir),
    percent(rates?.misnamed),
    [percent(rates?.fpir), tries && h("small", {}, `of ${tries}${strangers}`)],
  ];
}

// The frame may run no script. It keeps this origin so that it can be filled from here.
function frameOf(html) {
  const frame = h("iframe", {
    class: "report",
    title: "Evaluation report",
    sandbox: "allow-same-origin",
    src: "console/report-frame",
  });
  frame.addEventListener("load", () => (frame.contentDocument.documentElement.innerHTML = html));
  return frame;
}
