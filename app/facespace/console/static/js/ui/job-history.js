// The jobs of one kind that the server has kept: a list to choose from, and the chosen one's result.

import { get } from "../api.js";
import { exactMoment } from "../format.js";
import { deleteJob, jobPath, wasCancelled } from "../jobs.js";
import { currentPlace, remember } from "../routes.js";
import { iconButton, select } from "./controls.js";
import { confirmErasure } from "./dialog.js";
import { sectionHeader } from "./layout.js";
import { slot } from "./slot.js";

/** `draw` gets a job with its result. `deletion` says what is lost if the user deletes one. */
export function jobHistory(jobs, { title, noun, deletion, draw, onDelete, nameOf, signal }) {
  if (!jobs.length) return null;
  const chooser = select(
    jobs.map((job) => [job.id, [nameOf?.(job), labelOf(job)].filter(Boolean).join(" · ")]),
    currentPlace().query.get("job"),
    {
      "aria-label": `Which ${noun}`,
      onchange: () => (remember({ job: chooser.value }), body.show()),
    },
  );
  const chosen = () => ({ id: chooser.value });
  const load = ({ signal }) => get(jobPath(chosen()), { signal });
  const body = slot(signal, { activity: `Loading the ${noun}`, load, draw });
  const forget = () =>
    confirmErasure({
      title: `Delete this ${noun}?`,
      text: deletion,
      action: "Delete",
      submit: () => deleteJob(chosen()),
      done: onDelete,
    });
  body.show();
  const eraser = iconButton(`Delete this ${noun}`, "trash", { onclick: forget });
  return [sectionHeader(title, null, chooser, eraser), body.element];
}

function labelOf(job) {
  const ending = wasCancelled(job) ? " (stopped)" : job.error ? " (failed)" : "";
  return exactMoment(job.finished_at) + ending;
}
