// Sends the camera's frames to the stream, and starts again after whatever goes wrong.

import { get, isPassing, pause, unreachable } from "../api.js";
import { openCamera, snapshot } from "../identify/camera.js";
import { SILENCE_SECONDS, openStream } from "../identify/stream.js";
import { IDLE, OBSTACLES, WAIT, greetingOf, outOfOrder, troubleWith } from "./messages.js";

const SECONDS_BETWEEN_FRAMES = 0.15;
// A face is often missed for a moment, and its greeting shouldn't blink.
const FRAMES_MISSED = 5;
const REFRESH_SECONDS = 5;
const RETRY_SECONDS = 2;
const SLOW_SECONDS = 2;

/** Never ends. `screen` has the functions `say`, `showNotice` and `showCamera`. */
export async function checkIn({ key, place }, screen) {
  /** Resolves to the gallery as it is called now, if it can check people in. */
  async function refresh() {
    const signal = AbortSignal.timeout(1000 * SILENCE_SECONDS);
    const kiosk = await get("v1/kiosk", { key, signal, attempts: 1 }).catch((error) => {
      throw signal.aborted ? unreachable() : error;
    });
    screen.showNotice(kiosk.notice);
    if (kiosk.obstacle) throw new Error(OBSTACLES[kiosk.obstacle]);
    return { name: kiosk.gallery };
  }

  /** The camera stays on while the server is away, since a browser may ask again for its use. */
  async function useCamera(signal) {
    await refresh();
    const asking = outOfOrder("Waiting for the camera. If the browser asks, allow its use.");
    const video = await sayingIfSlow(asking, openCamera(signal));
    screen.showCamera(video);
    for (;;) await attempt((signal) => follow(video, signal), isPassing);
  }

  async function follow(video, signal) {
    const query = { source: place, rotate: 0 };
    const answerTo = openStream(await refresh(), query, signal, key);
    let [refreshedAt, missed] = [performance.now(), FRAMES_MISSED];

    async function greet() {
      const { faces, visits, log_trouble: trouble } = await answerTo(await frameOf(video));
      // Before each greeting too, since nobody is checked in if the log was just turned off.
      if (visits.length || performance.now() > refreshedAt + 1000 * REFRESH_SECONDS) {
        await refresh();
        refreshedAt = performance.now();
      }
      missed = faces.length ? 0 : missed + 1;
      if (trouble) screen.say(outOfOrder(trouble));
      else if (faces.length) screen.say(greetingOf(faces));
      else if (missed > FRAMES_MISSED) screen.say(IDLE);
    }
    // A busy server keeps the stream, which holds the visits that are still to be logged.
    const isBusy = (error) => error.status === 503;
    for (;;) {
      const next = pause(SECONDS_BETWEEN_FRAMES);
      if (document.hidden) screen.say(outOfOrder("This tab is hidden. Bring it to the front."));
      // A greeting must not stay up for the next person while an answer is overdue.
      else await attempt(() => sayingIfSlow(WAIT, greet()), isBusy);
      await next;
    }
  }

  function sayingIfSlow(message, work) {
    const timer = setTimeout(() => screen.say(message), 1000 * SLOW_SECONDS);
    return work.finally(() => clearTimeout(timer));
  }

  /** Ends what `work` has opened, and shows and waits out the errors that `isOutlasted` picks. */
  async function attempt(work, isOutlasted) {
    const controller = new AbortController();
    try {
      await work(controller.signal).finally(() => controller.abort());
    } catch (error) {
      if (!isOutlasted(error)) throw error;
      screen.say(troubleWith(error), error.status === 401);
      await pause(RETRY_SECONDS);
    }
  }

  for (;;) await attempt(useCamera, () => true);
}

/** A camera that another program has taken, or a paused video, would repeat its last picture. */
async function frameOf(video) {
  if (video.srcObject.getTracks()[0]?.muted) throw new Error("The camera sends no picture.");
  if (video.paused && video.srcObject.active) await video.play();
  return snapshot(video);
}
