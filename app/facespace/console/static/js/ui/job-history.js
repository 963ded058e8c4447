// The jobs of one kind that the server has kept: a list to choose from, and the chosen one's result.

import { get, isAbort, takingTurns } from "../api.js";
import { exactMoment } from "../format.js";
import { deleteJob, jobPath, wasCancelled } from "../jobs.js";
import { currentPlace, remember } from "../routes.js";
import { buttonRow, iconButton, select } from "./controls.js";
import { confirmErasure } from "./dialog.js";
import { fill, h } from "./dom.js";
import { notice, waiting } from "./feedback.js";

/** `draw` gets a job with its result. `deletion` says what is lost if the user deletes one. */
export function jobHistory(
  jobs,
  { title, noun, deletion, draw, onDelete, nameOf, signal: viewSignal },
) {
  if (!jobs.length) return null;
  const chooser = select(
    jobs.map((job) => [job.id, [nameOf?.(job), labelOf(job)].filter(Boolean).join(" · ")]),
    currentPlace().query.get("job"),
    { "aria-label": `Which ${noun}`, onchange: () => (remember({ job: chooser.value }), show()) },
  );
  const chosen = () => ({ id: chooser.value });
  const body = h("div");
  const nextTurn = takingTurns(viewSignal);

  async function show() {
    const signal = nextTurn();
    fill(body, waiting(`Loading the ${noun}`));
    const content = await get(jobPath(chosen()), { signal })
      .then((job) => draw(job, signal))
      .catch((error) => !isAbort(error) && notice("error", error.message));
    if (!signal.aborted) fill(body, content);
  }
  const forget = () =>
    confirmErasure({
      title: `Delete this ${noun}?`,
      text: deletion,
      action: "Delete",
      submit: () => deleteJob(chosen()),
      done: onDelete,
    });
  show();
  return [
    h(
      "header",
      { class: "split" },
      h("h2", { tabindex: -1 }, title),
      buttonRow(chooser, iconButton(`Delete this ${noun}`, "trash", { onclick: forget })),
    ),
    body,
  ];
}

function labelOf(job) {
  const ending = wasCancelled(job) ? " (stopped)" : job.error ? " (failed)" : "";
  return exactMoment(job.finished_at) + ending;
}
