import { tryKey } from "../api.js";
import { signIn } from "../session.js";
import { logo } from "../shell.js";
import { field, form, submitButton, textInput } from "../ui/controls.js";
import { h, muted } from "../ui/dom.js";
import { notice, withCode } from "../ui/feedback.js";
import { howToReplaceKey } from "../wording.js";

const REFUSED = `That key is not accepted: it has been revoked, has expired, or was not copied whole. ${howToReplaceKey()}`;

export function signInView(signedOutBecause) {
  const input = textInput({ type: "password", required: true, autofocus: true });

  async function submit() {
    const key = input.value.trim();
    await tryKey("v1/key", key, REFUSED);
    signIn(key);
  }

  return h(
    "main",
    { class: "sign-in" },
    h(
      "div",
      { class: "card stack" },
      logo(),
      h(
        "div",
        {},
        h("h1", {}, "Sign in to Facespace"),
        muted("The key is kept until you close this tab."),
      ),
      signedOutBecause?.map((reason) => notice("warning", reason)),
      form(field("API key", input), submitButton("Sign in"), submit),
    ),
    muted(
      withCode(
        "New here? The server's first start wrote a key to `admin.key` in its data folder (`facespace-data` by default), unless you set `FACESPACE_API_KEY`.",
      ),
    ),
  );
}
