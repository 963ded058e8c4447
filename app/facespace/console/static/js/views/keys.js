import { everyItem, post, remove } from "../api.js";
import { moment } from "../format.js";
import { pair } from "../kiosk/pairing.js";
import { signOut } from "../session.js";
import { button, buttonRow, choice, choices, field, select, textInput } from "../ui/controls.js";
import { confirmErasure, formDialog, openDialog } from "../ui/dialog.js";
import { h, muted } from "../ui/dom.js";
import { badge, emptyState, notice, toast } from "../ui/feedback.js";
import { card, pageHeader, row, rows } from "../ui/layout.js";
import { pagedList } from "../ui/paging.js";
import { NEW_KEY } from "../wording.js";

const PAGE_SIZE = 50;
const SCOPES = {
  identify: ["Identify", "Names faces, and can read nothing else. For a kiosk or a camera."],
  read: ["Read", "Also sees people, visits and attendance, and changes nothing. For staff."],
  write: ["Write", "Also enrolls, corrects and erases people, and checks them in by hand."],
  admin: ["Admin", "Also changes settings and deletes galleries. Unless tied, it makes keys."],
};

export async function keysView({ key: own, signal }) {
  function revoke(key) {
    const isOwn = key.id === own.id;
    confirmErasure({
      title: `Revoke ${titleOf(key)}?`,
      text: isOwn
        ? "You are signed in with it, and will be signed out. Without another admin key, only a command on the server can make a new one."
        : "Whatever uses it is refused from now on.",
      action: isOwn ? "Revoke and sign out" : "Revoke",
      submit: () =>
        remove(`v1/keys/${key.id}`).catch((error) => {
          if (error.status !== 404) throw error; // someone else was first
        }),
      async done() {
        if (isOwn) return signOut(`You revoked your key. ${NEW_KEY}`);
        toast(`Revoked ${titleOf(key)}.`);
        await list.show();
        creator.focus();
      },
    });
  }

  async function create(askFor, show) {
    askFor(await everyItem("v1/galleries", { signal }), async (key) => {
      await show(key);
      signal.throwIfAborted();
      await list.show();
      creator.focus();
    });
  }

  const keyRow = (key) =>
    row(
      null,
      [
        `${key.label ?? `Key ${key.id}`} `,
        key.id === own.id && badge("Your key", "success"),
        hasExpired(key) && badge("Expired", "error"),
      ],
      [
        [SCOPES[key.scope][0], reachOf(key), `made ${moment(key.created_at)}`].join(" · "),
        key.expires_at && ` · until ${moment(key.expires_at)}`,
      ],
      button("Revoke", {
        kind: "risky small",
        "aria-label": `Revoke ${titleOf(key)}`,
        onclick: () => revoke(key),
      }),
    );
  const list = pagedList(signal, {
    from: "v1/keys",
    pageSize: PAGE_SIZE,
    each: keyRow,
    draw: (items) => card(null, rows("Keys", items)),
    empty: emptyState({
      icon: "key",
      title: "No keys yet",
      text: "Give each program and person a key of their own, so that you can revoke it alone.",
    }),
  });
  const newKey = () => create(askForKey, showOnce);
  const newKiosk = () => create(askForKiosk, showPairing);
  const creator = button("New key", { kind: "primary", icon: "plus", onclick: newKey });
  await list.show();
  return [
    pageHeader(
      "Keys",
      "Who may use this server, and for what.",
      button("Pair a kiosk", { icon: "identify", onclick: newKiosk }),
      creator,
    ),
    own.id === null &&
      notice(
        "info",
        "Your key is set on the server, as `FACESPACE_API_KEY`. It is not listed, and can't be revoked here.",
      ),
    list.element,
  ];
}

const titleOf = ({ id, label }) => (label ? `“${label}”` : `key ${id}`);

const reachOf = ({ gallery }) => (gallery === null ? "every gallery" : `only ${gallery}`);

const hasExpired = ({ expires_at: end }) => end !== null && new Date(end) <= new Date();

/** The end of a date input's day, in local time. */
const endOf = (day) => (day ? new Date(`${day}T23:59:59`).toISOString() : null);

function askForKey(galleries, done) {
  const scope = ([value, words]) =>
    choice({ name: "scope", value, checked: value === "identify" }, ...words);
  const reaches = [["", "Every gallery"], ...galleries.map(({ name }) => [name, `Only ${name}`])];
  formDialog({
    title: "New key",
    fields: [
      field("Label", textInput({ name: "label" }), "Whose key it is, such as “front door”."),
      choices("What may it do?", Object.entries(SCOPES).map(scope)),
      field("Gallery", select(reaches, "", { name: "gallery" })),
      field(
        "Last day",
        h("input", { type: "date", name: "last_day", max: "9998-12-31" }),
        "After that day, the key is refused. Without one, it lasts until it is revoked.",
      ),
    ],
    action: "Make the key",
    submit: (data) =>
      post("v1/keys", {
        json: {
          scope: data.get("scope"),
          gallery: data.get("gallery") || null,
          label: data.get("label").trim() || null,
          expires_at: endOf(data.get("last_day")),
        },
      }),
    done,
  });
}

function askForKiosk(galleries, done) {
  const names = galleries.filter((each) => each.features === "embedding").map(({ name }) => name);
  if (!names.length) return toast("A kiosk needs a gallery of ordinary photos.", "error");
  formDialog({
    title: "Pair a kiosk",
    fields: [
      muted("A kiosk checks members in. Its key can read nothing else."),
      field("Place", textInput({ name: "label", value: "front desk", required: true })),
      field("Gallery", select(names, names[0], { name: "gallery" })),
    ],
    action: "Make its key",
    submit: (data) => post("v1/keys", { json: { scope: "identify", ...Object.fromEntries(data) } }),
    done,
  });
}

// The key is in no link, since a browser's history would keep even a fragment.
function showPairing(key) {
  const address = new URL("kiosk", document.baseURI).href;
  function useThisDevice() {
    pair({ key: key.key, place: key.label });
    location.replace(address);
  }
  return showOnce(
    key,
    h("p", {}, "On the tablet, open ", h("code", {}, address), " and enter this key."),
    button("Sign out, and make this device the kiosk", { onclick: useThisDevice }),
  );
}

function showOnce({ key }, ...more) {
  const secret = h("code", { class: "secret" }, key);
  const outcome = h("p", { class: "muted", role: "status" });
  async function copy() {
    getSelection().selectAllChildren(secret);
    try {
      await navigator.clipboard.writeText(key);
      outcome.textContent = "Copied.";
    } catch {
      // Browsers offer the clipboard only on localhost or over HTTPS.
      outcome.textContent = "The browser won't copy it for you. It is selected, so copy it now.";
    }
  }
  const closed = openDialog("Your new key", (close) => [
    notice("warning", "Copy it now. It is shown only this once."),
    secret,
    more,
    buttonRow(
      outcome,
      button("Copy", { kind: "primary", autofocus: true, onclick: copy }),
      button("Done", { onclick: () => close() }),
    ),
  ]);
  // Only Done closes it, since the key can't be shown again.
  secret.closest("dialog").classList.add("locked");
  secret.closest("dialog").setAttribute("closedby", "none");
  return closed;
}
