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

/** A square that loads the face of an enrolled image when it comes near the screen. */
export function thumbnail(gallery, imageId, signal) {
  const frame = h("span", { class: "thumbnail" }, icon("person"));
  if (!imageId) return frame;
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      fetchFace(gallery, imageId, SIZE, signal)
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

/** The same for a person, of whom only the id is known. */
export function portrait(gallery, person, signal) {
  const placeholder = thumbnail();
  get(personPath(gallery, person), { signal }).then(
    ({ first_image: imageId }) => placeholder.replaceWith(thumbnail(gallery, imageId, signal)),
    () => {},
  );
  return placeholder;
}
