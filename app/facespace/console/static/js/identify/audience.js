// Who is in front of the camera, with one steady answer for each of them.
//
// The server decides on a few frames at a time, and each lot begins with the last frame of the one
// before. So a person's box in that frame links the two answers, and it is the server that says, by
// the face itself, whether they were still that person afterwards.

// In a row, how many answers it takes before one is shown.
const TO_SETTLE = 2;
// A member who turns or moves gives such answers for a while. Any other ends their name at once.
const TO_LOSE_A_NAME = { below_threshold: 4, poor_quality: 10 };
// A face is often missed in one frame, and its card shouldn't blink.
const ABSENCES_ALLOWED = 1;
const SAME_BOX = 0.5;

/**
 * Returns the audience after one more answer. Each of `seen` has a person's `visit`, and their `box`
 * in the last frame and `linkBox` in the first, if they were in those. Each of the audience has that
 * `box` too, and the visit that is `shown` for them, once there is one.
 */
export function nextAudience(audience, seen) {
  const unclaimed = new Set(audience);
  const claim = (matches) => {
    const found = [...unclaimed].find(matches);
    unclaimed.delete(found);
    return found;
  };
  const linked = seen.map(({ linkBox }) =>
    claim(({ box }) => box && linkBox && overlap(box, linkBox) > SAME_BOX),
  );
  const earlier = seen.map(
    ({ visit: { subject_id: id } }, at) =>
      linked[at] ?? claim(({ shown }) => id && shown?.subject_id === id),
  );
  const present = seen.map((each, at) => updated(earlier[at], each));

  const stayed = audience.flatMap((person) => {
    if (!unclaimed.has(person)) return present[earlier.indexOf(person)];
    const { absences } = person;
    return absences < ABSENCES_ALLOWED ? { ...person, box: null, absences: absences + 1 } : [];
  });
  return [...stayed, ...present.filter((_, at) => !earlier[at])];
}

function updated({ shown, latest, run = 0, doubts = 0 } = {}, { visit, box }) {
  run = latest?.subject_id === visit.subject_id ? run + 1 : 1;
  doubts = shown?.subject_id && visit.subject_id !== shown.subject_id ? doubts + 1 : 0;
  if (doubts >= (TO_LOSE_A_NAME[visit.reason] ?? 1)) [shown, doubts] = [null, 0];
  // That a face is now poor adds nothing to an answer that it has had.
  const addsNothing = doubts > 0 || visit.reason === "poor_quality";
  const isNews = !shown || (!addsNothing && verdictOf(shown) !== verdictOf(visit));
  if (isNews && run >= TO_SETTLE) shown = visit;
  return { shown, latest: visit, run, doubts, box, absences: 0 };
}

/** Everything that a card says, apart from the score and the picture, which vary all the time. */
const verdictOf = (visit) =>
  JSON.stringify([visit.subject_id, visit.subject, visit.display_name, visit.reason]);

/** Intersection over union. */
function overlap(a, b) {
  const shared = (start, length) =>
    Math.max(
      0,
      Math.min(a[start] + a[length], b[start] + b[length]) - Math.max(a[start], b[start]),
    );
  const area = shared("x", "width") * shared("y", "height");
  return area / (a.width * a.height + b.width * b.height - area);
}
