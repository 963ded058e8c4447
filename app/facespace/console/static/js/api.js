// The HTTP API. Addresses are relative, so that a proxy may put the console under any prefix.

import { currentKey, ownKey, signOut } from "./session.js";
import { howToReplaceKey, inPlainWords } from "./wording.js";

export const MAX_PHOTO_MEGABYTES = 50;
const MAX_ATTEMPTS = 10;
const DEFAULT_RETRY_SECONDS = 2;
const GALLERY_PATH = /^v1\/galleries\/[^/]+/;
const LARGEST_PAGE = 10_000;
// Not retried: waiting doesn't mend the networks, and the user must see the last.
const LASTING = ["networks_unavailable", "invalid_network", "erasure_pending"];

/** A refusal, with the fields of the server's problem document. */
export class Problem extends Error {
  constructor({ detail, ...facts }) {
    // The console sends one file at a time, and shows its name beside the message.
    super(inPlainWords(facts.filename ? detail.replace(`${facts.filename}: `, "") : detail));
    Object.assign(this, facts);
  }
}

export const unreachable = () =>
  new Problem({
    code: "unreachable",
    detail: "The server can't be reached. Check that it is running, and try again.",
  });

export function signOutIfRefused(status, key) {
  if (status === 401 && key === currentKey()) {
    const advice = howToReplaceKey(ownKey.scope);
    signOut(`Your key is no longer accepted. It may have been revoked, or have expired. ${advice}`);
  }
}

export const isAbort = (error) => error.name === "AbortError";

/** Whether the fault is the connection's or the server's, so that the same request may yet work. */
export const isPassing = (error) => error.code === "unreachable" || error.status >= 500;

/** A tied key has one gallery, whatever that was called when the page was drawn. */
export const galleryPath = (gallery, ...parts) =>
  ["v1/galleries", ...[ownKey.gallery ?? gallery.name, ...parts].map(encodeURIComponent)].join("/");

export const readOwnKey = async (signal) => Object.assign(ownKey, await get("v1/key", { signal }));

/** Asks for `path` with a key that was just typed. If that isn't accepted, it throws `refusal`. */
export async function tryKey(path, key, refusal) {
  if (!/^[ -~]+$/.test(key)) throw new Error(refusal); // no header could carry it
  await get(path, { key }).catch((error) => {
    throw error.status === 401 ? new Error(refusal) : error;
  });
}

export const get = (path, options) => request("GET", path, options);
export const post = (path, options) => request("POST", path, options);
export const patch = (path, options) => request("PATCH", path, options);
export const remove = (path, options) => request("DELETE", path, options);

/** The items of all of a list's pages. */
export async function everyItem(path, { query, signal }) {
  const items = [];
  for (;;) {
    const page = await get(path, {
      query: { ...query, offset: items.length, limit: LARGEST_PAGE },
      signal,
    });
    items.push(...page.items);
    if (page.items.length < LARGEST_PAGE) return items;
  }
}

/** Post a photo with other form fields. */
export async function postPhoto(path, file, fields, options) {
  await requireSendable(file, "An image file", MAX_PHOTO_MEGABYTES);
  return post(path, { ...options, form: { ...fields, image: file } });
}

/** A browser reports both of these faults as a lost connection, so they are looked for first. */
export async function requireSendable(file, what, megabytes) {
  if (file.size > megabytes * 2 ** 20) {
    const detail = `${what} may have ${megabytes} MB at most. Use a smaller copy.`;
    throw new Problem({ status: 413, code: "too_large", detail });
  }
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      const detail = "The file can't be read. It may have been moved or changed; choose it again.";
      throw new Problem({ status: 422, code: "unreadable", detail });
    });
}

/** Returns a function that aborts the signal which it gave last, and gives a new one. */
export function takingTurns(outerSignal) {
  let turn = new AbortController();
  return () => {
    turn.abort();
    turn = new AbortController();
    return AbortSignal.any([outerSignal, turn.signal]);
  };
}

export function pause(seconds, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal.reason);
    signal?.addEventListener("abort", abort);
    setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, 1000 * seconds);
  });
}

/** Resolves to parsed JSON, or to a Blob for any other type. Waits out a busy server. */
async function request(
  method,
  path,
  { key = currentKey(), attempts = MAX_ATTEMPTS, ...options } = {},
) {
  for (let attempt = 1; ; attempt++) {
    const reply = await send(method, path, key, options);
    const isJson = reply.status !== 204 && /[/+]json/.test(reply.response.type);
    const body = isJson ? JSON.parse(await reply.response.text()) : reply.response;
    options.signal?.throwIfAborted();
    if (reply.status < 300) return body;

    if (reply.status === 403 && ownKey.gallery && GALLERY_PATH.test(path)) {
      await readOwnKey(options.signal); // the gallery may have been renamed
      const renamed = path.replace(GALLERY_PATH, () => galleryPath());
      if (renamed !== path) return request(method, renamed, { key, attempts, ...options });
    }
    const problem = problemOf(reply.status, body);
    signOutIfRefused(reply.status, key);
    const passes = reply.status === 503 && !LASTING.includes(problem.code);
    if (!passes || attempt === attempts) throw problem;
    const seconds = Number(reply.getResponseHeader("Retry-After")) || DEFAULT_RETRY_SECONDS;
    await pause(seconds, options.signal);
  }
}

function problemOf(status, body) {
  const fromProxy = `The server, or a proxy in front of it, answered with status ${status}.`;
  return new Problem(body.code ? body : { status, detail: fromProxy });
}

// XMLHttpRequest, because fetch can't report an upload's progress.
function send(
  method,
  path,
  key,
  { query, json, type = "application/json", form, signal, onUpload },
) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const xhr = new XMLHttpRequest();
    const abort = () => xhr.abort();
    const search = String(new URLSearchParams(query));
    xhr.open(method, [path, search].filter(Boolean).join(path.includes("?") ? "&" : "?"));
    xhr.responseType = "blob";
    xhr.setRequestHeader("Authorization", `Bearer ${key}`);
    if (json) xhr.setRequestHeader("Content-Type", type);
    if (onUpload) xhr.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    xhr.onload = () => resolve(xhr);
    xhr.onabort = () => reject(signal?.reason ?? new DOMException("Aborted", "AbortError"));
    xhr.onerror = () => reject(unreachable());
    xhr.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    xhr.send(form ? formData(form) : json && JSON.stringify(json));
  });
}

function formData(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) for (const each of [value].flat()) data.append(name, each);
  }
  return data;
}
