// Keeps part of a page up to date, and outlasts a lost connection.

import { isAbort, isPassing, pause } from "../api.js";
import { RECONNECTING, notice } from "./feedback.js";

const RETRY_SECONDS = 2;

/**
 * Calls `refresh` again and again, with a rest of so many `seconds` before each call, and tells it
 * whether its last call succeeded. `onTrouble` gets a notice to show, or null on recovery.
 */
export async function keepFresh(signal, { seconds, refresh, onTrouble }) {
  let isConnected = true;
  try {
    for (;;) {
      await pause(isConnected ? seconds : RETRY_SECONDS, signal);
      // A browser has few connections to one server, and a tab that nobody sees shouldn't hold one.
      if (document.hidden) continue;
      const failure = await refresh(isConnected).then(
        () => null,
        (error) => error,
      );
      if (failure && !isPassing(failure)) throw failure;
      if (isConnected !== !failure) onTrouble(failure && notice("warning", `${RECONNECTING}.`));
      isConnected = !failure;
    }
  } catch (error) {
    if (!isAbort(error)) onTrouble(notice("error", ["This page is out of date. ", error.message]));
  }
}
