// A place in a page that shows the outcome of the latest request for it.

import { takingTurns } from "../api.js";
import { fill, h } from "./dom.js";
import { notice, progressBar, waiting } from "./feedback.js";

/**
 * `show` drops the work that is under way, and runs `load({signal, onUpload})`. Meanwhile the place
 * names the `activity`. It resolves to what was loaded and drawn, or to null if that failed or was
 * dropped.
 */
export function slot(viewSignal, { activity, load, draw, tone = "error" }) {
  const element = h("div", { class: "stack" });
  const nextTurn = takingTurns(viewSignal);

  async function show() {
    const signal = nextTurn();
    const bar = progressBar();
    function onUpload(share) {
      bar.update(activity, share);
      fill(element, bar.element);
    }
    fill(element, waiting(activity));
    try {
      const loaded = await load({ signal, onUpload });
      const content = await draw(loaded, signal);
      signal.throwIfAborted();
      fill(element, content);
      return loaded;
    } catch (error) {
      if (!signal.aborted) fill(element, notice(tone, error.message));
      return null;
    }
  }
  return { element, show, stop: nextTurn };
}

/** The server's plan for an import. A refusal is only a warning, since an option may mend it. */
export function planPreview(signal, activity, load, draw) {
  function withBar(options) {
    options.onUpload(0);
    return load(options);
  }
  const preview = slot(signal, { activity, load: withBar, draw, tone: "warning" });
  preview.element.ariaLive = "polite";
  return preview;
}
