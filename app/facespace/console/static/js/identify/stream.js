// The stream of visits: frames go to the server one at a time, and it says who is in view.

import { Problem, galleryPath, signOutIfRefused, unreachable } from "../api.js";
import { currentKey } from "../session.js";

/** Returns the function that sends a frame and resolves to its answer. `signal` closes the stream. */
export function openStream(gallery, query, signal) {
  const address = new URL(galleryPath(gallery, "visits", "stream"), document.baseURI);
  address.protocol = address.protocol.replace("http", "ws");
  address.search = new URLSearchParams(query);
  const [socket, key] = [new WebSocket(address), currentKey()];
  signal.addEventListener("abort", () => socket.close());

  const opened = new Promise((resolve) => (socket.onopen = resolve)).then(() =>
    socket.send(JSON.stringify({ key })),
  );
  // A refusal that ends the stream may come between two frames.
  let [waiting, unasked] = [null, null];
  socket.onmessage = ({ data }) => {
    if (waiting) waiting(JSON.parse(data));
    else unasked = JSON.parse(data);
    waiting = null;
  };
  const closed = new Promise((resolve) => (socket.onclose = () => resolve(unasked)));

  async function exchange(frame) {
    await opened;
    if (unasked || socket.readyState !== WebSocket.OPEN) return closed;
    socket.send(frame);
    return new Promise((resolve) => (waiting = resolve));
  }
  return async (frame) => {
    const answer = await Promise.race([exchange(frame), closed]);
    signal.throwIfAborted();
    if (!answer) throw unreachable();
    if (!answer.code) return answer;
    signOutIfRefused(answer.status, key);
    throw new Problem(answer);
  };
}
