// The check-in page: a form to pair it, and from then on the camera and what it has to say.

import { tryKey } from "../api.js";
import { signOut } from "../session.js";
import { button, field, form, submitButton, textInput } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { withCode } from "../ui/feedback.js";
import { checkIn } from "./checking-in.js";
import { DEFAULT_NOTICE, WAIT } from "./messages.js";
import { currentPairing, pair } from "./pairing.js";

const REFUSED = "That key is not accepted. It was revoked, has expired, or was not copied whole.";

function showPairingForm() {
  const keyInput = textInput({ required: true, autofocus: true, autocapitalize: "none" });
  const placeInput = textInput({ value: currentPairing()?.place ?? "front desk", maxlength: 200 });
  async function submit() {
    const key = keyInput.value.trim();
    await tryKey("v1/kiosk", key, REFUSED);
    pair({ key, place: placeInput.value });
    keyInput.value = ""; // or the browser would keep it with the page's history
    location.reload();
  }
  const fields = [
    field("Kiosk key", keyInput, "In the console, Keys > Pair a kiosk makes one."),
    field("Place", placeInput, "Visits are logged with it as their source."),
  ];
  const content = [h("h1", {}, "Pair this kiosk"), form(fields, submitButton("Pair"), submit)];
  fill(document.body, h("main", { class: "sign-in" }, h("div", { class: "card stack" }, content)));
}

function showKiosk(pairing) {
  const [camera, message, footer] = [h("div"), h("section", { role: "status" }), h("footer")];
  const main = h("main", { class: "kiosk" }, camera, message, footer);
  let said = "";

  function say([tone, heading, text], offersPairing = false) {
    if (said === heading + text) return; // a screen reader would read it again
    said = heading + text;
    message.className = tone;
    // The title is all that shows of a hidden tab. It holds no name, since histories keep it.
    document.title = tone === "error" ? "Check-in is not working" : "Check-in";
    const pairAgain = offersPairing && button("Pair again", { onclick: showPairingForm });
    fill(message, h("h1", {}, heading), h("p", {}, withCode(text)), pairAgain);
  }
  const showNotice = (notice) => (footer.textContent = notice ?? DEFAULT_NOTICE);

  signOut(); // a visitor must not find the console signed in
  fill(document.body, main);
  showNotice();
  say(WAIT);
  checkIn(pairing, { say, showNotice, showCamera: (video) => fill(camera, video) });

  // A browser may refuse either, and the kiosk works without. Hiding the tab ends the lock.
  const stayAwake = () => navigator.wakeLock?.request().catch(() => {});
  document.addEventListener("visibilitychange", stayAwake);
  stayAwake();
  main.addEventListener("click", () => {
    if (document.fullscreenElement) return;
    document.documentElement.requestFullscreen?.().catch(() => {});
    stayAwake();
  });
}

const pairing = currentPairing();
if (pairing) showKiosk(pairing);
else showPairingForm();
