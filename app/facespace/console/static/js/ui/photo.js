// A photo of the user's, with boxes on it. Boxes and sizes are those of the upright image.

import { galleryPath, postPhoto } from "../api.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { placeLabels } from "./labels.js";
import { imageOf } from "./thumbnail.js";

const CROP_PIXELS = 144;
const CROP_MARGIN = 0.15;
// In CSS pixels: a box that a finger can hit, and how far beside one a tap still counts.
const FINGER = 40;
const REACH = 20;
const MOST_ZOOM = 10;
// Within half of a phone's 12 megapixels, which the server can then decode at half size.
const PREVIEW_SIZE = 2000;

/** The file as the server saw it. Where the browser can't show that, the server draws it. */
export async function previewOf(gallery, file, { width, height }, signal) {
  // Chromium doesn't turn a WebP by its orientation tag, and a half turn leaves the size as it was.
  const isWebp = (await file.slice(8, 12).text()) === "WEBP";
  const own = isWebp ? null : await imageOf(file, "The photo").catch(() => null);
  if (own?.naturalWidth === width && own.naturalHeight === height) return own;
  const query = { size: PREVIEW_SIZE };
  const jpeg = await postPhoto(galleryPath(gallery, "preview"), file, {}, { query, signal });
  return imageOf(jpeg, "The photo");
}

/** `media` is an image or a video. Boxes may be replaced later, and their labels follow. */
export function stage(media, { width, height }, boxes) {
  const shape = {
    aspectRatio: `${width} / ${height}`,
    width: `calc(var(--zoom) * min(100%, var(--stage-height) * ${width / height}))`,
  };
  const canvas = h("div", { class: "canvas", style: shape, onclick: hitNearest }, media, boxes);
  const viewport = h("div", { class: "viewport" }, canvas);
  const zoomer = button("Zoom in", { kind: "small", icon: "search", hidden: true, onclick: zoom });
  const narrowest = () => Math.min(...targetsIn(canvas).map((box) => box.offsetWidth));

  function zoom() {
    const factor = Math.min(FINGER / narrowest(), MOST_ZOOM);
    const isZoomed = viewport.classList.toggle("zoomed");
    canvas.style.setProperty("--zoom", isZoomed ? Math.max(factor, 2) : 1);
    zoomer.lastChild.textContent = isZoomed ? "Zoom out" : "Zoom in";
    const middle = canvas.querySelector(".pointed") ?? targetsIn(canvas)[0] ?? canvas;
    viewport.scrollTo(
      middle.offsetLeft - viewport.clientWidth / 2,
      middle.offsetTop - viewport.clientHeight / 2,
    );
  }
  const arrange = () => {
    placeLabels(canvas);
    zoomer.hidden = !viewport.matches(".zoomed") && narrowest() >= FINGER;
  };
  new ResizeObserver(arrange).observe(canvas);
  new MutationObserver(arrange).observe(canvas, { childList: true, subtree: true });
  return h("figure", { class: "stage" }, viewport, zoomer);
}

const targetsIn = (canvas) => [...canvas.querySelectorAll("button.box")];

function hitNearest({ target, currentTarget, clientX: x, clientY: y }) {
  if (target.closest(".box")) return;
  const distances = targetsIn(currentTarget).map((box) => {
    const { left, right, top, bottom } = box.getBoundingClientRect();
    return [Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom)), box];
  });
  const [nearest] = distances.filter(([away]) => away <= REACH).sort(([a], [b]) => a - b);
  nearest?.[1].click();
}

/**
 * The label has a `number`, a `name` or both. With `onclick` among the attributes, the box is a
 * button. Give boxes largest first, so that a small one lies on top of a large one.
 */
export function faceBox(box, { width, height }, { number, name }, { tone = "", ...attributes }) {
  const style = {
    left: `${(100 * box.x) / width}%`,
    top: `${(100 * box.y) / height}%`,
    width: `${(100 * box.width) / width}%`,
    height: `${(100 * box.height) / height}%`,
  };
  return h(
    attributes.onclick ? "button" : "div",
    { class: `box ${tone}`, style, ...attributes },
    h("span", { class: "box-label" }, number && h("b", {}, number), name && h("span", {}, name)),
  );
}

/** While the pointer or the focus is on either element, both are marked. */
export function pointAtEachOther(...pair) {
  const update = () => {
    const isPointed = pair.some((each) => each.matches(":hover, :focus-within"));
    for (const each of pair) each.classList.toggle("pointed", isPointed);
  };
  for (const type of ["pointerenter", "pointerleave", "focusin", "focusout"])
    for (const each of pair) each.addEventListener(type, () => requestAnimationFrame(update));
}

/** `size` is that of the photo that the box lies in, of which `image` may be a smaller copy. */
export function faceCrop(image, box, { width, height }) {
  const wanted = (1 + 2 * CROP_MARGIN) * Math.max(box.width, box.height);
  const side = Math.min(wanted, width, height);
  const start = (centre, length) => Math.max(0, Math.min(centre - side / 2, length - side));
  const left = start(box.x + box.width / 2, width);
  const top = start(box.y + box.height / 2, height);
  const region = [left, top, side, side].map((length) => (length * image.naturalWidth) / width);
  const canvas = h("canvas", { width: CROP_PIXELS, height: CROP_PIXELS });
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(image, ...region, 0, 0, CROP_PIXELS, CROP_PIXELS);
  return h("span", { class: "thumbnail" }, canvas);
}
