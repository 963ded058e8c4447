// Puts each box's label where it hides no face and no other label, or leaves it out.

// From the best to the last resort. A short label is only the number.
const PLACES = ["below", "above", "below short", "above short"];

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
  // Every label is measured in one place before any is moved, which takes one layout for each place.
  const measured = PLACES.map((place) => {
    for (const label of labels)
      (Object.assign(label.dataset, { place }), label.removeAttribute("style"));
    return labels.map((label) => label.getBoundingClientRect());
  });

  const taken = [...faces];
  labels.forEach((label, at) => {
    const spots = measured.map((rectangles) => slidInto(frame, rectangles[at]));
    const isFree = (spot) =>
      spot.right > spot.left && inside(spot, frame) && !taken.some((each) => overlap(spot, each));
    const best = spots.findIndex(isFree);
    // A lone face may fill the photo. Its label then lies on its chin, where it confuses nothing.
    label.dataset.place = PLACES[best] ?? (labels.length === 1 ? "inside" : "nowhere");
    if (best < 0) return;
    label.style.marginLeft = `${spots[best].shift}px`;
    taken.push(spots[best]);
  });
}

/** The rectangle, moved sideways if it sticks out of the frame. */
function slidInto(frame, { left, right, top, bottom }) {
  const shift =
    Math.ceil(Math.max(frame.left - left, 0)) - Math.ceil(Math.max(right - frame.right, 0));
  return { left: left + shift, right: right + shift, top, bottom, shift };
}
