// The place in a review that shows the server's plan, which changes with each option.

import { isAbort, takingTurns } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { notice, progressBar } from "../ui/feedback.js";

/**
 * `ask({signal, onUpload})` resolves to a plan, and `draw` shows one. `refresh` drops the request
 * that is under way, and resolves to the new plan, or to null if that failed or was dropped.
 */
export function planPreview(viewSignal, activity, ask, draw) {
  const element = h("div", { class: "stack", "aria-live": "polite" });
  const nextTurn = takingTurns(viewSignal);

  async function refresh() {
    const signal = nextTurn();
    const bar = progressBar();
    const onUpload = (share) => bar.update(activity, share);
    onUpload(0);
    fill(element, bar.element);
    try {
      const plan = await ask({ signal, onUpload });
      fill(element, draw(plan));
      return plan;
    } catch (error) {
      if (!isAbort(error)) fill(element, notice("warning", error.message));
      return null;
    }
  }
  return { element, refresh, stop: nextTurn };
}
