// Stands in for a page about what the gallery doesn't keep.

import { linkTo } from "../routes.js";
import { linkButton } from "../ui/controls.js";
import { emptyState } from "../ui/feedback.js";

export function switchedOff({ gallery, may }, { icon, title, text }) {
  if (gallery.features === "pixels") {
    const why = "Pixels can't tell whether two frames show one person.";
    return emptyState({ icon, title, text: `${why} This needs a gallery of ordinary photos.` });
  }
  return emptyState({
    icon,
    title,
    text: may("admin") ? text : `${text} Turning it on needs a key of scope \`admin\`.`,
    actions: may("admin") && linkButton("Turn it on in Settings", linkTo(gallery, "settings")),
  });
}
