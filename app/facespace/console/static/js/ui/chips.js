// A long list of names, in little room.

import { number } from "../format.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { badge } from "./feedback.js";

const SHOWN_AT_FIRST = 24;

export function nameChips(label, names) {
  const list = h("ul", { class: "chips", "aria-label": label, tabindex: -1 });
  function show(most) {
    const rest = names.length - most;
    const more = () => (show(20 * most), list.focus());
    fill(
      list,
      names.slice(0, most).map((name) => h("li", {}, badge(name))),
      rest > 0 &&
        h("li", {}, button(`and ${number(rest)} more`, { kind: "quiet small", onclick: more })),
    );
  }
  show(SHOWN_AT_FIRST);
  return list;
}

/** `counts` are pairs of a name and its number of photos. */
export const peopleFound = (counts) =>
  nameChips(
    "People found",
    counts.map(([name, n]) => [name, h("small", {}, number(n))]),
  );
