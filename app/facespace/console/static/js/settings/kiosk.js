// The words in which a kiosk says that faces are being recognised.

import { galleryPath, patch } from "../api.js";
import { DEFAULT_NOTICE } from "../kiosk/messages.js";
import { field, form, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { card } from "../ui/layout.js";

export function kioskCard({ gallery }) {
  const look = { rows: 3, maxlength: 500, placeholder: DEFAULT_NOTICE };
  const input = h("textarea", look, gallery.kiosk_notice);
  async function save() {
    await patch(galleryPath(gallery), { json: { kiosk_notice: input.value } });
    toast("Kiosks show the notice within seconds.");
  }
  const hint = "A kiosk always shows it. If you keep pictures of visits, say so here.";
  return (
    gallery.features === "embedding" &&
    card("Kiosk", form(field("Notice", input, hint), submitButton("Save the notice", ""), save))
  );
}
