// Whether a face must be live to get a name.

import { galleryPath, get, patch } from "../api.js";
import { choice, form, submitButton } from "../ui/controls.js";
import { fill, h, muted } from "../ui/dom.js";
import { notice, reportError, toast } from "../ui/feedback.js";
import { card } from "../ui/layout.js";

export function livenessCard({ gallery, signal }) {
  if (gallery.preparation?.align === false) return null; // a crop lacks the scene that it judges by

  const trouble = h("div", { role: "status" });
  let asked = 0;
  // The server may first have to fetch the networks, so the page doesn't wait for this.
  async function check(isRequired) {
    const turn = ++asked;
    const { detail } = isRequired ? await get(galleryPath(gallery, "ready"), { signal }) : {};
    if (turn === asked)
      fill(trouble, detail && notice("warning", `Nobody can be named. ${detail}`));
  }
  async function save(data) {
    const json = { require_live: data.has("live") };
    const { require_live: isRequired } = await patch(galleryPath(gallery), { json });
    toast(isRequired ? "Only live faces are named from now on." : "Liveness is no longer checked.");
    check(isRequired).catch(reportError);
  }
  check(gallery.require_live).catch(reportError);

  const required = choice(
    { type: "checkbox", name: "live", checked: gallery.require_live },
    "Name only live faces",
    "For a camera at a door. Photos from an album may then stay unknown too. Enrolling is not checked.",
  );
  return card(
    "Liveness",
    muted(
      "Keeps a photo that is held up to a camera from getting its owner's name. A print or a screen that fills the frame often passes. The check is not certified, is untested on masks, and can't stop someone who uploads a stolen photo.",
    ),
    form([required, trouble], submitButton("Save liveness", ""), save),
  );
}
