// The webcam.

import { h } from "../ui/dom.js";

const JPEG_QUALITY = 0.92;
const TROUBLES = {
  NotAllowedError:
    "The browser was not allowed to use the camera. Allow it in the site's settings, and try again.",
  NotFoundError: "No camera was found. Connect one, and try again.",
  NotReadableError: "The camera can't be started. Another program may be using it.",
};

/** Resolves to a playing video. The camera is turned off when `signal` is aborted. */
export async function openCamera(signal) {
  if (!navigator.mediaDevices) {
    throw new Error(
      "Browsers offer the camera only on `localhost` or over HTTPS. Open this page at such an address.",
    );
  }
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { width: { ideal: 1280 }, facingMode: "user" } })
    .catch((error) => {
      throw new Error(TROUBLES[error.name] ?? `The camera can't be started: ${error.message}`);
    });
  const turnOff = () => stream.getTracks().forEach((track) => track.stop());
  // The user may have left while the browser was asking for permission.
  if (signal.aborted) turnOff();
  signal.throwIfAborted();
  signal.addEventListener("abort", turnOff);

  const video = h("video", { playsinline: true, "aria-label": "The camera's picture" });
  Object.assign(video, { muted: true, srcObject: stream });
  await video.play();
  return video;
}

export async function snapshot(video) {
  if (!video.srcObject.active) throw new Error("The camera was turned off or unplugged.");
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
  return new File([jpeg], "camera.jpg", { type: jpeg.type });
}
