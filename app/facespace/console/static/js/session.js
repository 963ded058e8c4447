// The key lives in sessionStorage, so it goes when the tab is closed.

const ITEM = "facespace-key";

/** Fires "change" on signing in or out. Its `detail` lists the reasons, if the user didn't ask for it. */
export const session = new EventTarget();

export const currentKey = () => sessionStorage.getItem(ITEM);

export function signIn(key) {
  sessionStorage.setItem(ITEM, key);
  session.dispatchEvent(new CustomEvent("change"));
}

export function signOut(...reasons) {
  sessionStorage.removeItem(ITEM);
  session.dispatchEvent(new CustomEvent("change", { detail: reasons }));
}
