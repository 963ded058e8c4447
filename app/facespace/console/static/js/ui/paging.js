// Long lists, a page at a time.

import { takingTurns } from "../api.js";
import { number } from "../format.js";
import { currentPlace, remember } from "../routes.js";
import { iconButton } from "./controls.js";
import { fill, h } from "./dom.js";

/** `onTurn` is called with the new offset. `update` says where the list now stands. */
export function pager(pageSize, onTurn) {
  let [offset, total] = [0, 0];
  const exists = (start) => start >= 0 && start < total;
  const turn = (label, iconName, step) =>
    iconButton(label, iconName, { onclick: () => exists(offset + step) && onTurn(offset + step) });
  const previous = turn("Previous page", "back", -pageSize);
  const next = turn("Next page", "next", pageSize);
  const range = h("span", { role: "status" });
  const element = h("div", { class: "pager", hidden: true }, previous, range, next);
  return {
    element,
    update(newOffset, newTotal) {
      [offset, total] = [newOffset, newTotal];
      const last = Math.min(offset + pageSize, total);
      range.textContent = `${number(offset + 1)}–${number(last)} of ${number(total)}`;
      previous.ariaDisabled = String(!exists(offset - pageSize));
      next.ariaDisabled = String(!exists(offset + pageSize));
      element.hidden = total <= pageSize;
    },
  };
}

/**
 * A list whose pages come from `load({offset, limit}, signal)`, and are drawn by
 * `draw(items, signal)`. That signal is aborted when another page is asked for. The page is kept in
 * the address, under the name `param`.
 */
export function pagedList({ pageSize, load, draw, param = "offset", signal: viewSignal }) {
  const body = h("div");
  const pages = pager(pageSize, async (offset) => {
    await show(offset);
    if (body.getBoundingClientRect().top < 0) body.scrollIntoView();
  });
  let shown = Math.max(0, parseInt(currentPlace().query.get(param)) || 0);
  const nextTurn = takingTurns(viewSignal);

  async function show(offset = shown) {
    const signal = nextTurn();
    const { items, total } = await load({ offset, limit: pageSize }, signal);
    // Deletions may have emptied the last page.
    if (offset > 0 && offset >= total)
      return show(Math.max(0, Math.ceil(total / pageSize) - 1) * pageSize);
    signal.throwIfAborted();
    shown = offset;
    remember({ [param]: offset });
    fill(body, draw(items, signal));
    pages.update(offset, total);
  }
  return { element: h("div", { class: "stack" }, body, pages.element), show };
}

/** A `load` for a list that is at hand. */
export const pagesOf =
  (all) =>
  ({ offset, limit }) => ({ items: all.slice(offset, offset + limit), total: all.length });
