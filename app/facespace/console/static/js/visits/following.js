// Waits for the visits that a gallery logs, from whichever camera or server.

import { galleryPath, get, isPassing, pause } from "../api.js";

// Below the minute after which proxies commonly give up on a request.
const WAIT_SECONDS = 25;
// Also keeps a busy door from redrawing the page without end.
const REST_SECONDS = 0.5;
const RETRY_SECONDS = 2;
const MOST_AT_ONCE = 1000;

export async function newestVisitId(gallery, signal) {
  const { items } = await get(galleryPath(gallery, "visits"), { query: { limit: 1 }, signal });
  return items[0]?.id ?? 0;
}

/**
 * Calls `onVisits` with those logged after the one with the id `after`, oldest first. It also calls
 * it now and then with none, since old visits grow longer, expire or are erased without a sign.
 * It outlasts a lost connection, and ends only with `signal`.
 */
export async function followVisits(gallery, after, signal, { onVisits, onConnection }) {
  for (let isConnected = true; ; await pause(isConnected ? REST_SECONDS : RETRY_SECONDS, signal)) {
    // A browser has few connections to one server, and a tab that nobody sees shouldn't hold one.
    if (document.hidden) continue;
    try {
      const query = { after, wait: isConnected ? WAIT_SECONDS : 0, limit: MOST_AT_ONCE };
      const { items } = await get(galleryPath(gallery, "visits"), { query, signal, attempts: 1 });
      await onVisits(items);
      after = items.at(-1)?.id ?? after;
      isConnected = true;
    } catch (error) {
      if (!isPassing(error)) throw error;
      isConnected = false;
    }
    onConnection(isConnected);
  }
}
