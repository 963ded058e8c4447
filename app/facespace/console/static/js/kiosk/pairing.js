// A kiosk's key and place. They are in localStorage, so that they outlast the tab.

const ITEM = "facespace-kiosk";

export const currentPairing = () => JSON.parse(localStorage.getItem(ITEM));

export const pair = (pairing) => localStorage.setItem(ITEM, JSON.stringify(pairing));
