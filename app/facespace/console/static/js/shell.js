// What surrounds every view: the menu, and the key in use.

import { hasUnsentPhotos } from "./enroll/run.js";
import { HOME, KEYS, linkTo } from "./routes.js";
import { signOut } from "./session.js";
import { button } from "./ui/controls.js";
import { ask } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";

const KEY_NAMES = { identify: "Identify key", write: "Write key", admin: "Admin key" };

export function shell({ key, managesKeys, gallery, sections, section }, content) {
  const main = h("main", { tabindex: -1 }, content);
  const leave = async () => {
    const question = {
      title: "Stop the enrollment and sign out?",
      text: "Photos are still waiting to be sent. Those that were enrolled are kept.",
      action: "Stop and sign out",
    };
    if (hasUnsentPhotos() && !(await ask(question))) return;
    history.replaceState(null, "", HOME);
    signOut();
  };
  const sectionLink = ({ id, title, icon = id }) =>
    menuLink(title, icon, linkTo(gallery, id), id === section.id);
  return h(
    "div",
    { class: "shell" },
    button("Skip to content", { kind: "skip", onclick: () => main.focus() }),
    h(
      "header",
      { class: "sidebar" },
      h(
        "a",
        { class: "brand", href: HOME, "aria-label": "Facespace" },
        logo(),
        h("span", {}, "Facespace"),
      ),
      gallery && galleryBadge(gallery, key),
      h(
        "nav",
        { "aria-label": "Sections" },
        gallery ? sections.map(sectionLink) : menuLink("Galleries", "galleries", HOME, !section),
        managesKeys && menuLink("Keys", "key", KEYS, section?.id === "keys"),
      ),
      h(
        "div",
        { class: "account" },
        h("a", { href: "docs", target: "_blank" }, icon("book"), "API reference"),
        key && h("span", {}, icon("key"), KEY_NAMES[key.scope]),
        button("Sign out", { kind: "quiet", icon: "leave", onclick: leave }),
      ),
    ),
    main,
  );
}

export const logo = () => h("img", { class: "logo", src: "console/logo.svg", alt: "" });

function menuLink(title, iconName, href, isCurrent) {
  return h("a", { href, "aria-current": isCurrent && "page" }, icon(iconName), title);
}

function galleryBadge(gallery, key) {
  const label = h("span", {}, h("small", {}, "Gallery"), h("strong", {}, gallery.name));
  return key.gallery
    ? h("div", { class: "current-gallery" }, label)
    : h(
        "a",
        { class: "current-gallery", href: HOME, title: "Switch gallery" },
        label,
        icon("switch"),
      );
}
