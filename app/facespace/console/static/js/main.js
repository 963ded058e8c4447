// Shows the view that the address names.
//
// A view is a function from a context to the page's content. The context's `signal` is aborted
// when the user leaves, which ends the view's requests, listeners, camera and dialogs.

import { galleryPath, get } from "./api.js";
import { HOME, currentPlace, linkTo } from "./routes.js";
import { SECTIONS } from "./sections.js";
import { currentKey, session } from "./session.js";
import { shell } from "./shell.js";
import { button, linkButton } from "./ui/controls.js";
import { closeDialogs } from "./ui/dialog.js";
import { fill } from "./ui/dom.js";
import { announce, emptyState, notice, reportError } from "./ui/feedback.js";
import { galleriesView } from "./views/galleries.js";
import { keysView } from "./views/keys.js";
import { signInView } from "./views/sign-in.js";
import { howToGetKey } from "./wording.js";

const SCOPES = ["identify", "read", "write", "admin"];

const app = document.getElementById("app");
let visit = new AbortController();

async function show({ inPlace = false, signedOutBecause } = {}) {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  closeDialogs();
  announce("");
  app.ariaBusy = "true";
  const [title, page] = currentKey()
    ? await signedInPage(signal)
    : ["Sign in", signInView(signedOutBecause)];
  if (signal.aborted) return;

  document.title = `${title} · Facespace`;
  fill(app, page);
  app.ariaBusy = "false";
  if (!inPlace) scrollTo(0, 0);
  app.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  (app.querySelector("[autofocus]") ?? app.querySelector("h1"))?.focus({ preventScroll: true });
}

async function signedInPage(signal) {
  const reload = () => signal.aborted || show({ inPlace: true });
  const context = { signal, sections: [], reload };
  try {
    const view = await locate(context);
    const content = [context.warning && notice("warning", context.warning), await view(context)];
    return [context.section?.title ?? "Galleries", shell(context, content)];
  } catch (error) {
    return ["Error", shell(context, failure(error))];
  }
}

/** Fills in the context from the key and the address, and returns the view to show. */
async function locate(context) {
  const { signal } = context;
  const key = await get("v1/key", { signal });
  const may = (scope) => SCOPES.indexOf(key.scope) >= SCOPES.indexOf(scope);
  Object.assign(context, { key, may, managesKeys: may("admin") && !key.gallery });

  const { galleryName, section: sectionId, item, query } = currentPlace();
  if (!galleryName && sectionId === "keys") {
    context.section = { id: "keys", title: "Keys" };
    return keysView;
  }
  const named = { name: galleryName || key.gallery };
  if (!named.name) return galleriesView;

  const gallery = may("write") ? await get(galleryPath(named), { signal }) : named;
  const sections = SECTIONS.filter((section) => may(section.scope));
  const wanted = sectionId ?? (gallery.subject_count === 0 ? "enroll" : "identify");
  const section = SECTIONS.find(({ id }) => id === wanted) ?? sections[0];
  if (section.id !== sectionId) history.replaceState(null, "", linkTo(gallery, section.id));
  // This also tells a key that may not read the gallery whether it exists.
  const { detail } = section.readsPhotos ? await get(galleryPath(named, "ready"), { signal }) : {};
  Object.assign(context, { gallery, sections, section, item, query, warning: detail });
  if (!may(section.scope)) return outOfScope;
  return (item && section.itemView) || section.view;
}

const outOfScope = ({ key, section }) =>
  emptyState({
    icon: "key",
    heading: "h1",
    title: `${section.title} needs another key`,
    text: `This page needs a key of scope \`${section.scope}\`, and yours is of scope \`${key.scope}\`. ${howToGetKey(section.scope)}`,
  });

function failure(error) {
  return emptyState({
    icon: "warning",
    heading: "h1",
    title: error.status === 404 ? "Not found" : "This page can't be shown",
    text: error.message,
    actions: [button("Try again", { onclick: () => show() }), linkButton("Start page", HOME)],
  });
}

addEventListener("hashchange", () => show());
session.addEventListener("change", (event) => show({ signedOutBecause: event.detail }));
addEventListener("unhandledrejection", (event) => {
  if (reportError(event.reason)) event.preventDefault();
});
// A file that is dropped on a page with no use for it must not replace the console.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
