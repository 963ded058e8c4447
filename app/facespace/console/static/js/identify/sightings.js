// How one person's visit is shown, in a clip's answer or beside the camera.

import { personIn } from "../people.js";
import { h } from "../ui/dom.js";
import { personLink } from "../ui/layout.js";
import { imageOf } from "../ui/thumbnail.js";
import { offerToKeep } from "../visits/switched-off.js";
import { faceCard, nameOf } from "./answer.js";

/** What the gallery would store of a visit, in words. Nothing if it stores none, or may not say. */
export const whatIsKept = (gallery) =>
  new Intl.ListFormat("en").format(
    [
      gallery.keep_visits_days && "who came when",
      gallery.keep_visits_days && gallery.keep_pictures_days && "the faces of members",
      gallery.keep_unknown_days && "the faces of unknown visitors",
    ].filter(Boolean),
  );

/** Tells of the log while it is off. A key that can't read the settings is told nothing. */
export const offerOfLog = (context) =>
  context.gallery.keep_visits_days === 0 &&
  context.gallery.features === "embedding" &&
  offerToKeep(context, "The gallery can keep a log of who came when. It is off.");

export function portraitOf({ sighting }) {
  const bytes = Uint8Array.from(atob(sighting.portrait), (letter) => letter.charCodeAt(0));
  return new File([bytes], "frame.jpg", { type: "image/jpeg" });
}

export const pictureOf = async (visit) =>
  h("span", { class: "thumbnail" }, await imageOf(portraitOf(visit)));

export function sightingCard({ gallery, may }, visit, picture, ...more) {
  const [label, person] = [nameOf(visit), personIn(visit)];
  const title = person && may("read") ? personLink(gallery, person, label) : label;
  return faceCard(visit, { picture, label, title }, more);
}
