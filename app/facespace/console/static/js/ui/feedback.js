// How the console tells the user what is going on.

import { Problem, isAbort } from "../api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_SECONDS = { success: 4, warning: 10, error: 10 };
const TONE_ICONS = { info: "info", success: "check", warning: "warning", error: "warning" };

export const RECONNECTING = "The server can't be reached. Still trying";

/** The API's messages set code in backticks. */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? h("code", {}, part) : part));

/** A `text` that holds users' own words is given as a list of parts, which are left as they are. */
export const notice = (tone, text, ...more) =>
  h(
    "div",
    { class: `notice ${tone}`, role: tone === "error" && "alert" },
    icon(TONE_ICONS[tone]),
    h("p", {}, Array.isArray(text) ? text : withCode(text)),
    more,
  );

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

export const emptyState = ({ icon: iconName, heading = "h2", kind = "", title, text, actions }) =>
  h(
    "div",
    { class: `empty ${kind}` },
    h("span", { class: "emblem" }, icon(iconName)),
    h(heading, { tabindex: -1 }, title),
    h("p", {}, withCode(text)),
    actions && h("div", { class: "buttons" }, actions),
  );

export const waiting = (text) => h("p", { class: "waiting", role: "status" }, text);

/** `update` takes what is going on, and the share that is done. */
export function progressBar(action) {
  const [label, figure] = [h("span"), h("span", { class: "muted" })];
  const bar = h("progress", { "aria-label": "Progress" });
  return {
    element: h("div", { class: "progress" }, h("div", {}, h("p", {}, label, figure), bar), action),
    update(text, share) {
      label.textContent = text;
      figure.textContent = `${Math.floor(100 * share)}%`;
      bar.value = share;
    },
  };
}

export function toast(text, tone = "success") {
  const element = h("div", { class: `toast ${tone}` }, icon(TONE_ICONS[tone]), h("p", {}, text));
  document.getElementById("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), 1000 * TOAST_SECONDS[tone]);
}

/** Says something to those who use a screen reader. */
export function announce(text) {
  // A new node, so that the same words are read again for another photo.
  document.getElementById("announcement").replaceChildren(h("p", {}, text));
}

/** Shows an error that no view has dealt with. Returns false if it is a fault of the console's. */
export function reportError(error) {
  const explained = isAbort(error) || error.status === 401; // the page has changed already
  if (!explained) toast(error.message, "error");
  return explained || error instanceof Problem;
}
