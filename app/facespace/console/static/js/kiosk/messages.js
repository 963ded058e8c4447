// What the kiosk says: a tone, a heading and a text.

import { isPassing } from "../api.js";

export const DEFAULT_NOTICE =
  "Faces are being recognised here, to check members in. If you would rather not be, please see the staff.";

// Someone whose face is narrower than this share of the widest is waiting, or passing by.
const AT_THE_DESK = 0.7;

export const OBSTACLES = {
  pixels: "A kiosk needs a gallery of ordinary photos.",
  closed_set: "The gallery is a closed set, which would greet strangers. Change that in Settings.",
  log_off: "The log of visits is off. Turn it on in Settings.",
};

export const IDLE = ["", "Check in here", "Step up, and look at the camera."];
export const WAIT = ["", "One moment", "Look at the camera."];

export const outOfOrder = (why) => ["error", "Can't check you in. Please see the staff.", why];

export function troubleWith(error) {
  if (error.status === 401) return outOfOrder("This kiosk's key has been revoked, or has expired.");
  const isAway = isPassing(error) && error.status !== 503;
  return outOfOrder(isAway ? "The server can't be reached. Still trying." : error.message);
}

/** A name shows only while everyone at the desk has one, so that no stranger reads it as theirs. */
export function greetingOf(faces) {
  const widest = Math.max(...faces.map(({ box }) => box.width));
  const near = faces.filter(({ box }) => box.width >= AT_THE_DESK * widest);
  const members = near.filter((face) => face.subject_id).sort((a, b) => a.visitor - b.visitor);
  if (members.length === near.length) {
    const names = members.map((face) => face.display_name ?? face.subject);
    return [
      "success",
      `Welcome, ${new Intl.ListFormat("en").format(names)}`,
      "You are checked in.",
    ];
  }
  if (near.some((face) => !face.subject_id && !face.reason)) return WAIT;
  if (members.length) return ["warning", "One at a time, please", "Step up to the camera alone."];
  return ["warning", "Please see the staff", "Sorry, we couldn't check you in here."];
}
