// What surrounds every view: the menu, and the key in use.

import { hasUnsentPhotos } from "./enroll/run.js";
import { HOME, linkTo, mayOpen } from "./routes.js";
import { SECTIONS, SERVER_SECTIONS } from "./sections.js";
import { signOut } from "./session.js";
import { button } from "./ui/controls.js";
import { ask } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { labelOf } from "./wording.js";

export function shell(context, content) {
  const { key, gallery } = context;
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
      h("nav", { "aria-label": "Sections" }, menu(context)),
      h(
        "div",
        { class: "account" },
        h("a", { href: "docs", target: "_blank" }, icon("book"), "API reference"),
        key && h("span", {}, icon("key"), `${labelOf(key.scope)} key`),
        button("Sign out", { kind: "quiet", icon: "leave", onclick: leave }),
      ),
    ),
    main,
  );
}

export const logo = () => h("img", { class: "logo", src: "console/logo.svg", alt: "" });

function menu({ gallery, section }) {
  const under = (owner) => (each) => ({ ...each, href: linkTo(owner, each.id) });
  const entries = [
    ...(gallery
      ? SECTIONS.map(under(gallery))
      : [{ title: "Galleries", icon: "galleries", href: HOME }]),
    ...SERVER_SECTIONS.map(under({ name: "" })),
  ].filter(({ href }) => mayOpen(href));
  const link = ({ id, title, icon: symbol = id, href }) =>
    h("a", { href, "aria-current": id === section?.id && "page" }, icon(symbol), title);
  return [...Map.groupBy(entries, ({ group }) => group)].map(([heading, own]) => [
    heading && h("small", {}, heading),
    own.map(link),
  ]);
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
