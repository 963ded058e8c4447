// A place is `#/GALLERY/SECTION/ITEM?QUERY`. A fragment is never sent, so no log gets its names.
// GALLERY is empty for a page that belongs to none.

import { may, ownKey } from "./session.js";

export const HOME = "#/";

// The scope that a section, or a tab of one, needs. Any that isn't listed needs `write`.
const SCOPES = new Map([
  ["identify", "identify"],
  ...["people", "visits", "attendance", "cameras"].map((section) => [section, "read"]),
  ...["visits/unknown", "visits/strangers"].map((tab) => [tab, "write"]),
  ...["settings", "access-log", "keys"].map((section) => [section, "admin"]),
]);

export function scopeOf(link) {
  const { section = "identify", item } = placeOf(link);
  return SCOPES.get(`${section}/${item}`) ?? SCOPES.get(section) ?? "write";
}

export const KEYS = "#//keys";

export const mayOpen = (link) =>
  link === HOME || (may(scopeOf(link)) && !(link.startsWith(KEYS) && ownKey.gallery));

export const linkTo = (gallery, ...parts) =>
  HOME + [gallery.name, ...parts].map(encodeURIComponent).join("/");

export const linkToPerson = (gallery, { id }) => linkTo(gallery, "people", id);

export const linkToVisits = (gallery, { id }) =>
  `${linkTo(gallery, "visits")}?${new URLSearchParams({ person: id })}`;

export const currentPlace = () => placeOf(location.hash);

function placeOf(link) {
  const [path, query] = link.slice(HOME.length).split("?");
  const [galleryName, section, item] = path.split("/").map(decodeURIComponent);
  return { galleryName, section, item, query: new URLSearchParams(query) };
}

// By place, the query that it had last.
const remembered = new Map();

/** Note part of a view's state in the address, so that Back and Reload return to it. */
export function remember(changes) {
  const [place] = location.hash.split("?");
  const state = { ...Object.fromEntries(currentPlace().query), ...changes };
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  remembered.set(place, query.size ? `?${query}` : "");
  history.replaceState(history.state, "", place + remembered.get(place));
}

/** A link to a section as the user left it. */
export function linkBackTo(gallery, section) {
  const place = linkTo(gallery, section);
  return place + (remembered.get(place) ?? "");
}

export function goTo(link) {
  location.hash = link;
}
