// The key lives in sessionStorage, so it goes when the tab is closed.

const ITEM = "facespace-key";

/** Fires "change" on signing in or out. Its `detail` lists the reasons, if the user didn't ask for it. */
export const session = new EventTarget();

const SCOPES = ["identify", "read", "write", "admin"];

/** What the server last said of the key: its `scope`, and the `gallery` that it is tied to. */
export const ownKey = {};

export const may = (scope) => SCOPES.indexOf(ownKey.scope) >= SCOPES.indexOf(scope);

export const currentKey = () => sessionStorage.getItem(ITEM);

export function signIn(key) {
  sessionStorage.setItem(ITEM, key);
  session.dispatchEvent(new CustomEvent("change"));
}

export function signOut(...reasons) {
  sessionStorage.clear();
  Object.assign(ownKey, { scope: null, gallery: null });
  session.dispatchEvent(new CustomEvent("change", { detail: reasons }));
}
