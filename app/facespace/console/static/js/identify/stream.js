// The stream of visits: frames go to the server one at a time, and it says who is in view.

import { Problem, galleryPath, signOutIfRefused, unreachable } from "../api.js";
import { currentKey } from "../session.js";

// A connection that the network has dropped may never say so.
export const SILENCE_SECONDS = 15;

/** Returns the function that sends a frame and resolves to its answer. `signal` closes the stream. */
export function openStream(gallery, query, signal, key = currentKey()) {
  const address = new URL(galleryPath(gallery, "visits", "stream"), document.baseURI);
  address.protocol = address.protocol.replace("http", "ws");
  address.search = new URLSearchParams(query);
  const socket = new WebSocket(address);
  // Kept in a list, since a refusal that ends the stream may come between two frames.
  const answers = [];
  let wake = () => {};
  const close = () => wake(socket.close());
  signal.addEventListener("abort", close);
  socket.onopen = () => wake(socket.send(JSON.stringify({ key })));
  socket.onmessage = ({ data }) => wake(answers.push(JSON.parse(data)));
  socket.onclose = () => wake();

  async function nextEvent() {
    const timer = setTimeout(close, 1000 * SILENCE_SECONDS);
    await new Promise((resolve) => (wake = resolve));
    clearTimeout(timer);
  }

  return async (frame) => {
    if (socket.readyState === WebSocket.CONNECTING) await nextEvent();
    if (socket.readyState === WebSocket.OPEN && !answers.length) {
      socket.send(frame);
      await nextEvent();
    }
    const answer = answers.shift();
    signal.throwIfAborted();
    if (!answer) throw unreachable();
    if (!answer.code) return answer;
    signOutIfRefused(answer.status, key);
    throw new Problem(answer);
  };
}
