// Long lists, a page at a time.

import { get, takingTurns } from "../api.js";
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
 * A list whose items are `from` an array, or from an address of the API with the `query()` of the
 * moment. `each(item, signal, place)` draws an item, and `draw(drawn, total)` the page. `empty`
 * stands in for a list without items. The signal is aborted when another page is asked for. The page
 * is kept in the address, under the name `param`.
 */
export function pagedList(
  viewSignal,
  { from, query, pageSize, each = (item) => item, draw, empty, param = "offset" },
) {
  const body = h("div");
  const pages = pager(pageSize, async (offset) => {
    await show(offset);
    if (body.getBoundingClientRect().top < 0) body.scrollIntoView();
  });
  let shown = Math.max(0, parseInt(currentPlace().query.get(param)) || 0);
  const nextTurn = takingTurns(viewSignal);

  async function show(offset = shown) {
    const signal = nextTurn();
    shown = offset;
    const { items, total } = Array.isArray(from)
      ? { items: from.slice(offset, offset + pageSize), total: from.length }
      : await get(from, { query: { ...query?.(), offset, limit: pageSize }, signal });
    // Deletions may have emptied the last page.
    if (offset > 0 && offset >= total)
      return show(Math.max(0, Math.ceil(total / pageSize) - 1) * pageSize);
    const drawn = await Promise.all(items.map((item, place) => each(item, signal, place)));
    signal.throwIfAborted();
    remember({ [param]: offset });
    fill(body, empty && !total ? empty : draw(drawn, total));
    pages.update(offset, total);
  }
  const element = h("div", { class: "stack" }, body, pages.element);
  return { element, show, isOnFirstPage: () => shown === 0 };
}
