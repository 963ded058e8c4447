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
  // Kept in a list, since a refusal that ends the stream may come between two frames.
  const answers = [];
  let onAnswer = () => {};
  socket.onmessage = ({ data }) => onAnswer(answers.push(JSON.parse(data)));
  const closed = new Promise((resolve) => (socket.onclose = resolve));

  return async (frame) => {
    await Promise.race([opened, closed]);
    if (!answers.length) {
      if (socket.readyState === WebSocket.OPEN) socket.send(frame);
      await Promise.race([new Promise((resolve) => (onAnswer = resolve)), closed]);
    }
    const answer = answers.shift();
    signal.throwIfAborted();
    if (!answer) throw unreachable();
    if (!answer.code) return answer;
    signOutIfRefused(answer.status, key);
    throw new Problem(answer);
  };
}
