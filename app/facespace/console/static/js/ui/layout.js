// The parts that pages are made of.

import { titleOf } from "../people.js";
import { linkTo, linkToPerson } from "../routes.js";
import { buttonRow, linkButton } from "./controls.js";
import { h, muted } from "./dom.js";
import { emptyState } from "./feedback.js";
import { icon } from "./icons.js";

const header =
  (level) =>
  (title, text, ...actions) =>
    h(
      "header",
      { class: "split" },
      h("div", {}, title && h(level, { tabindex: -1 }, title), text && muted(text)),
      buttonRow(actions),
    );

export const pageHeader = header("h1");

export const sectionHeader = header("h2");

export const personLink = (gallery, person, title = titleOf(person)) =>
  h("a", { href: linkToPerson(gallery, person) }, title);

export const backLink = (label, href) => h("a", { class: "back", href }, icon("back"), label);

export const tiles = (label, items) => h("ul", { class: "tiles", "aria-label": label }, items);

export const card = (title, ...content) =>
  h("section", { class: "card stack" }, title && h("h2", {}, title), content);

export const rows = (label, items) => h("ul", { class: "rows", "aria-label": label }, items);

/** A line of a list: a picture if any, a title over a text, and actions. */
export const row = (picture, title, text, ...actions) =>
  h(
    "li",
    { class: "row" },
    picture,
    h("div", { class: "row-text" }, h("strong", {}, title), muted(text)),
    buttonRow(actions),
  );

/** `records` are lists of cells. A cell carries its heading, which a phone shows beside it. */
export function table(label, headings, records) {
  const cell = (content, place) =>
    h("td", { "data-heading": headings[place] }, h("div", {}, content));
  const heads = headings.map((heading) => h("th", { scope: "col" }, heading));
  const lines = records.map((cells) => h("tr", {}, cells.map(cell)));
  const parts = [h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines)];
  return h("table", { "aria-label": label }, parts);
}

export const nobodyEnrolled = (gallery, text) =>
  emptyState({
    icon: "people",
    title: "Nobody is enrolled yet",
    text,
    actions: linkButton("Enroll people", linkTo(gallery, "enroll"), { kind: "primary" }),
  });
