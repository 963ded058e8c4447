// Stored pictures. They need the key in a header, so they are fetched and shown as blobs.

import { galleryPath, get } from "../api.js";
import { personPath } from "../people.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

const SIZE = 256;

/** A decoded image. Rejects if the browser doesn't know the format. */
export async function imageOf(blob, alt = "") {
  const image = h("img", { alt, src: URL.createObjectURL(blob) });
  try {
    await image.decode();
    return image;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

export const fetchFace = (gallery, imageId, size, signal) =>
  get(galleryPath(gallery, "images", imageId, "thumbnail"), { query: { size }, signal });

const silhouette = () => h("span", { class: "thumbnail" }, icon("person"));

/** The face of an enrolled image. */
export const thumbnail = (gallery, imageId, signal) =>
  imageId ? lazyFace((size) => fetchFace(gallery, imageId, size, signal), signal) : silhouette();

/** A square that calls `load` for its picture when it comes near the screen. */
export function lazyFace(load, signal) {
  const frame = silhouette();
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      load(SIZE)
        .then(imageOf)
        .then(
          (image) => fill(frame, image),
          () => {},
        ); // the silhouette stays
    },
    { rootMargin: "300px" },
  );
  observer.observe(frame);
  signal.addEventListener("abort", () => observer.disconnect());
  return frame;
}

/** The face of a person, of whom only the id is known. */
export const portrait = (gallery, person, signal) =>
  lazyFace(
    (size) => get(personPath(gallery, person, "thumbnail"), { query: { size }, signal }),
    signal,
  );
