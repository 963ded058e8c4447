// Shows the view that the address names.
//
// A view is a function from a context to the page's content. The context's `signal` is aborted
// when the user leaves, which ends the view's requests, listeners, camera and dialogs.

import { galleryPath, get, readOwnKey } from "./api.js";
import { HOME, currentPlace, linkTo, mayOpen, scopeOf } from "./routes.js";
import { SECTIONS, SERVER_SECTIONS } from "./sections.js";
import { currentKey, may, session } from "./session.js";
import { shell } from "./shell.js";
import { button, linkButton } from "./ui/controls.js";
import { closeDialogs } from "./ui/dialog.js";
import { fill } from "./ui/dom.js";
import { draftsIn, restoreDrafts } from "./ui/drafts.js";
import { announce, emptyState, notice, reportError } from "./ui/feedback.js";
import { galleriesView } from "./views/galleries.js";
import { signInView } from "./views/sign-in.js";
import { howToGetKey } from "./wording.js";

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
  const drafts = inPlace ? draftsIn(app) : new Map();
  fill(app, page);
  const focused = restoreDrafts(app, drafts);
  app.ariaBusy = "false";
  if (!inPlace) scrollTo(0, 0);
  app.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  (focused ?? app.querySelector("[autofocus]") ?? app.querySelector("h1"))?.focus({
    preventScroll: true,
  });
}

async function signedInPage(signal) {
  const reload = () => signal.aborted || show({ inPlace: true });
  const context = { signal, reload };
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
  const key = await readOwnKey(signal);
  const { galleryName, section: sectionId, item, query } = currentPlace();
  Object.assign(context, { key, may, item, query });

  // A tied key's gallery may have been renamed since the address was made.
  const named = { name: key.gallery ?? galleryName };
  let section = !galleryName && SERVER_SECTIONS.find(({ id }) => id === sectionId);
  if (!named.name && !section) return galleriesView;
  if (named.name) {
    context.gallery = may("read") ? await get(galleryPath(named), { signal }) : named;
  }
  if (!section) {
    const isEmpty = context.gallery.subject_count === 0 && may("write");
    const wanted = sectionId ?? (isEmpty ? "enroll" : "identify");
    section = SECTIONS.find(({ id }) => id === wanted) ?? SECTIONS[0];
    const rest = section.id === sectionId && location.hash.replace(/^#\/[^/]*/, "");
    history.replaceState(history.state, "", linkTo(named) + (rest || `/${section.id}`));
  }
  context.section = section;
  if (!mayOpen(location.hash)) return outOfScope;
  // This also tells a key that may not read the gallery whether it exists.
  if (section.readsPhotos)
    context.warning = (await get(galleryPath(named, "ready"), { signal })).detail;
  return (item && section.itemView) || section.view;
}

function outOfScope({ key, section }) {
  const needed = scopeOf(location.hash);
  const why =
    section.id === "keys"
      ? " that is not tied to a gallery"
      : `, and yours is of scope \`${key.scope}\``;
  return emptyState({
    icon: "key",
    heading: "h1",
    title: "This page needs another key",
    text: `This page needs a key of scope \`${needed}\`${why}. ${howToGetKey(needed)}`,
  });
}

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
