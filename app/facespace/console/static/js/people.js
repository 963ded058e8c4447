// People are reached by id. A page that was opened earlier may hold a name that has since been
// changed or erased, and to send that name would make a new person.

import { galleryPath, get, patch } from "./api.js";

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

/** An export may have taken the same id to several galleries, so the address says which is meant. */
export const personPath = (gallery, { id }, ...parts) =>
  `${["v1/subjects", encodeURIComponent(id), ...parts].join("/")}?${new URLSearchParams({ gallery: gallery.name })}`;

/** Resolves to the person to whom the stored photo belongs from now on. */
export const movePhoto = (gallery, imageId, person) =>
  patch(galleryPath(gallery, "images", imageId), { json: fieldsFor(person) }).then(personIn);

/** Resolves to nothing if the gallery has nobody of that name. */
export const personNamed = (gallery, name, signal) =>
  get(galleryPath(gallery, "subjects", name), { signal }).catch((error) => {
    if (error.status !== 404) throw error;
  });
