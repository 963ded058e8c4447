// How one person's visit is shown, in a clip's answer or beside the camera.

import { personIn } from "../people.js";
import { linkToPerson } from "../routes.js";
import { h } from "../ui/dom.js";
import { imageOf } from "../ui/thumbnail.js";
import { explanation, nameOf } from "./answer.js";

/** What the gallery would store of a visit, in words. Nothing if it stores none, or may not say. */
export const whatIsKept = ({ keep_visits_days: visits, keep_unknown_days: faces }) =>
  [visits && "who came and when", faces && "the faces of unknown visitors"]
    .filter(Boolean)
    .join(", and ");

export function portraitOf({ sighting }) {
  const bytes = Uint8Array.from(atob(sighting.portrait), (letter) => letter.charCodeAt(0));
  return new File([bytes], "frame.jpg", { type: "image/jpeg" });
}

export const pictureOf = async (visit) =>
  h("span", { class: "thumbnail" }, await imageOf(portraitOf(visit)));

/** `more` stands under the picture and the name. */
export function visitCard({ gallery, may }, visit, picture, ...more) {
  const [name, person] = [nameOf(visit), personIn(visit)];
  const link = person && may("write") && h("a", { href: linkToPerson(gallery, person) }, name);
  return h(
    "article",
    { class: "card face", tabindex: -1, "aria-label": name },
    h(
      "header",
      {},
      picture,
      h(
        "div",
        {},
        h("h2", {}, link || name),
        visit.display_name && h("p", {}, visit.subject),
        h("p", { class: "muted" }, explanation(visit)),
      ),
    ),
    more,
  );
}
