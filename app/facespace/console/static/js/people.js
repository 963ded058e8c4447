// People are reached by id. A page that was opened earlier may hold a name that has since been
// changed or erased, and to send that name would make a new person.

import { galleryPath, get, patch } from "./api.js";
import { ownKey } from "./session.js";

/** What a person is called on screen. Two people may share it, so the unique name follows. */
export const titleOf = ({ name, display_name: shown }) =>
  shown && shown !== name ? `${shown} (${name})` : name;

/** The person whom a reply mentions in fields such as `subject_id`, or `other_subject_id`. */
export const personIn = (reply, prefix = "") =>
  reply[`${prefix}subject_id`] && {
    id: reply[`${prefix}subject_id`],
    name: reply[`${prefix}subject`],
    display_name: reply[`${prefix}display_name`],
  };

/** The fields of a request that mean this person. Only a name that was just typed has no id. */
export const fieldsFor = ({ id, name }) => (id ? { subject_id: id } : { subject: name });

/** An export may have taken the same id to several galleries, so the address or the key says which. */
export function personPath({ name }, { id }, ...parts) {
  const path = ["v1/subjects", encodeURIComponent(id), ...parts].join("/");
  return ownKey.gallery ? path : `${path}?${new URLSearchParams({ gallery: name })}`;
}

/** Sends only how `after` differs from `before`, so that what others have changed meanwhile stays. */
export async function changePerson(gallery, before, after) {
  const json = mergePatch(before, { ...before, ...after });
  if (isSame(json, {})) return before;
  return patch(personPath(gallery, before), { json, type: "application/merge-patch+json" });
}

export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** The patch of RFC 7396 that turns one JSON value into another. */
function mergePatch(before, after) {
  if (!isObject(before) || !isObject(after)) return after;
  const [old, now] = [before, after].map((each) => new Map(Object.entries(each)));
  const changed = [...old.keys(), ...now.keys()].filter(
    (key) => !isSame(old.get(key), now.get(key)),
  );
  return Object.fromEntries(
    changed.map((key) => [key, mergePatch(old.get(key), now.get(key) ?? null)]),
  );
}

/** Resolves to the person to whom the stored photo belongs from now on. */
export const movePhoto = (gallery, imageId, person) =>
  patch(galleryPath(gallery, "images", imageId), { json: fieldsFor(person) }).then(personIn);

/** Resolves to nothing if the gallery has nobody of that name. */
export const personNamed = (gallery, name, signal) =>
  get(galleryPath(gallery, "subjects", name), { signal }).catch((error) => {
    if (error.status !== 404) throw error;
  });
