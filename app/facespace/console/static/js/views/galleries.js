import { galleryPath, get, post } from "../api.js";
import { oneIn, size } from "../format.js";
import { goTo, linkTo } from "../routes.js";
import { button, choice, choices, field, form, nameInput, submitButton } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { h, muted } from "../ui/dom.js";
import { badge, emptyState, notice } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { card, pageHeader } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";

const PAGE_SIZE = 24;

export async function galleriesView({ may, signal }) {
  if (!may("read")) return askForName();

  const create = (label) =>
    button(label, { kind: "primary", icon: "plus", needs: "admin", onclick: createGallery });
  const empty = emptyState({
    icon: "galleries",
    title: "No galleries yet",
    text: may("admin")
      ? "Create one, drop a folder of photos on it, and it can name people at once."
      : "It takes an admin key to create one.",
    actions: create("Create your first gallery"),
  });
  const list = pagedList(signal, {
    from: "v1/galleries",
    pageSize: PAGE_SIZE,
    each: tile,
    draw: (items) => h("ul", { class: "galleries" }, items),
    empty,
  });
  const [{ networks }] = await Promise.all([get("readyz", { signal }), list.show()]);
  return [
    pageHeader(
      "Galleries",
      "A gallery is a set of people who are searched together.",
      create("New gallery"),
    ),
    !networks &&
      notice(
        "warning",
        "The face networks are not loaded, so only galleries of face crops work. The server's log says why.",
      ),
    list.element,
  ];
}

function tile(gallery) {
  const rate = gallery.false_match_rate;
  return h(
    "li",
    {},
    h(
      "a",
      { class: "card", href: linkTo(gallery) },
      h("span", { class: "emblem" }, icon("people")),
      h("h2", {}, gallery.name),
      muted(size(gallery)),
      h(
        "div",
        { class: "chips" },
        gallery.features === "pixels" && badge("pixels"),
        rate === 1 ? badge("closed set", "warning") : badge(`false matches ${oneIn(rate)}`),
      ),
    ),
  );
}

function createGallery() {
  formDialog({
    title: "New gallery",
    fields: [
      field("Name", nameInput()),
      choices(
        "What will it hold?",
        choice(
          { name: "features", value: "embedding", checked: true },
          "Ordinary photos",
          "Faces are found, and compared by their embeddings. Right for nearly every use.",
        ),
        choice(
          { name: "features", value: "pixels" },
          "Face crops, as pixels",
          "For studying eigenfaces and their kin. The whole image is taken as the face.",
        ),
      ),
    ],
    action: "Create",
    submit: (data) => post("v1/galleries", { json: Object.fromEntries(data) }),
    done: (gallery) => goTo(linkTo(gallery)),
  });
}

function askForName() {
  async function open(data) {
    const gallery = { name: data.get("name").trim() };
    await get(galleryPath(gallery, "ready"));
    goTo(linkTo(gallery));
  }
  return [
    pageHeader("Choose a gallery", "This key may identify faces, but not list the galleries."),
    card(
      null,
      form(field("Gallery name", nameInput({ autofocus: true })), submitButton("Open"), open),
    ),
  ];
}
