// Says what the gallery doesn't keep, and who can turn that on.

import { linkTo } from "../routes.js";
import { linkButton } from "../ui/controls.js";
import { emptyState, notice } from "../ui/feedback.js";

function withAdvice({ gallery, may }, text, kind) {
  if (!may("admin")) return [`${text} Turning it on needs a key of scope \`admin\`.`];
  return [text, linkButton("Turn it on in Settings", linkTo(gallery, "settings"), { kind })];
}

export const offerToKeep = (context, text) => notice("info", ...withAdvice(context, text, "small"));

/** Stands in for a whole page. */
export function switchedOff(context, { icon, title, text }) {
  const { gallery } = context;
  if (gallery.features === "pixels") {
    const why = "Pixels can't tell whether two frames show one person.";
    return emptyState({ icon, title, text: `${why} This needs a gallery of ordinary photos.` });
  }
  const [advice, actions] = withAdvice(context, text);
  return emptyState({ icon, title, text: advice, actions });
}
