// Puts each box's label where it hides no face and no other label, or leaves it out.

// A short label is only the number.
const SHORT = ["below short", "above short"];
const FULL = ["below", "above"];

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const inside = (a, b) =>
  a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;

export function placeLabels(canvas) {
  // Names matter more than "Unknown", so they get the room first.
  const boxes = [".box.named", ".box:not(.named)"].flatMap((kind) => [
    ...canvas.querySelectorAll(kind),
  ]);
  const labels = boxes.map((box) => box.querySelector(".box-label"));
  const frame = canvas.getBoundingClientRect();
  const faces = boxes.map((box) => box.getBoundingClientRect());
  // All labels are measured in one place before any is moved, which takes one layout for each place.
  const spotsAt = (place) => {
    for (const label of labels) put(label, { place, shift: 0 });
    return labels.map((label) => ({ place, ...slidInto(frame, label.getBoundingClientRect()) }));
  };
  const rounds = [SHORT, FULL].map((places) => places.map(spotsAt));

  // Every face gets its number before any name takes up room.
  const chosen = labels.map(() => null);
  for (const round of rounds) {
    for (const at of labels.keys()) {
      const taken = [...faces, ...chosen.filter((spot, other) => spot && other !== at)];
      const isFree = (spot) => inside(spot, frame) && !taken.some((each) => overlap(spot, each));
      chosen[at] = round.map((spots) => spots[at]).find(isFree) ?? chosen[at];
    }
  }
  // A lone face may fill the photo. Its label then lies on its chin, where it confuses nothing.
  const lastResort = { place: labels.length === 1 ? "inside" : "nowhere", shift: 0 };
  labels.forEach((label, at) => put(label, chosen[at] ?? lastResort));
}

function put(label, { place, shift }) {
  label.dataset.place = place;
  label.style.marginLeft = `${shift}px`;
}

/** The rectangle, moved sideways if it sticks out of the frame. */
function slidInto(frame, { left, right, top, bottom }) {
  const shift =
    Math.ceil(Math.max(frame.left - left, 0)) - Math.ceil(Math.max(right - frame.right, 0));
  return { left: left + shift, right: right + shift, top, bottom, shift };
}
