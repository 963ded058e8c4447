import { everyItem, galleryPath, remove } from "../api.js";
import { moment } from "../format.js";
import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { badge, emptyState, notice, withCode } from "../ui/feedback.js";
import { card, pageHeader, row, rows } from "../ui/layout.js";
import { keepFresh } from "../ui/polling.js";

const REFRESH_SECONDS = 3;
// A smaller face doesn't count as clear, so it is named late or not at all.
const SMALL_FACE = 44;

function advice({ name, face_size: size }) {
  if (!size || size >= SMALL_FACE) return null;
  return notice("warning", [
    `${name}: Faces are about ${size} pixels wide, and under ${SMALL_FACE} they are often unclear. `,
    ...withCode(
      "Move the camera closer, zoom in, or use its largest stream. A `zone` leaves out those who pass far away.",
    ),
  ]);
}

export async function camerasView({ gallery, may, signal, reload }) {
  const path = galleryPath(gallery, "cameras");
  const body = h("div", { class: "stack" });
  let shown = "";

  const forgetButton = ({ name }) =>
    button("Forget", {
      kind: "small",
      "aria-label": `Forget ${name}`,
      onclick: () => remove(path, { query: { name } }).then(reload),
    });

  function cameraRow(camera) {
    const isUp = camera.state === "up";
    const faces = camera.face_size
      ? `faces are usually ${camera.face_size} pixels wide`
      : "no faces yet";
    return row(
      null,
      [camera.name, " ", isUp ? badge("Up", "success") : badge("Down", "error")],
      [
        `Since ${moment(camera.since)} · ${faces}`,
        camera.detail && [h("br"), withCode(camera.detail)],
      ],
      !isUp && may("write") && forgetButton(camera),
    );
  }

  async function refresh() {
    const cameras = await everyItem(path, { signal });
    // Drawing anew would take the focus from a button, so it waits for a change that shows.
    const state = JSON.stringify(cameras.map((each) => ({ ...each, last_frame_at: null })));
    if (state === shown) return;
    shown = state;
    fill(
      body,
      cameras.length
        ? card(null, rows("Cameras", cameras.map(cameraRow)))
        : emptyState({
            icon: "camera",
            title: "No cameras yet",
            text: "List your cameras in a file, and run `facespace watch --config cameras.toml` beside the server.",
          }),
      cameras.map(advice),
    );
  }

  function onTrouble(warning) {
    if (!warning) return;
    shown = "";
    fill(body, warning);
  }

  await refresh();
  keepFresh(signal, { seconds: REFRESH_SECONDS, refresh, onTrouble });
  return [
    pageHeader("Cameras", "Whether each camera sends pictures, and how well it sees faces."),
    body,
  ];
}
