// Chooses a period of days, and the time zone that they are counted in.

import { currentPlace, remember } from "../routes.js";
import { field, select } from "./controls.js";
import { h } from "./dom.js";

const DAY_MS = 86_400_000;
// A club has one zone wherever its manager is, so the choice outlasts the tab.
const ZONE_ITEM = "facespace-time-zone";

/** A day is text such as "2031-03-04", which sorts as days do. Swedish dates have that form. */
export const dayIn = (timeZone, time = Date.now()) =>
  new Date(time).toLocaleDateString("sv", { timeZone });

export const daysAfter = (day, count) => dayIn("UTC", Date.parse(day) + count * DAY_MS);

/**
 * `query` gives the API's `since`, `until` and `tz`. With `days`, the period is at first that many,
 * up to today. Otherwise it is open at both ends.
 */
export function periodChooser(onchange, days) {
  const { query: chosen } = currentPlace();
  const tz = localStorage.getItem(ZONE_ITEM) ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [...new Set([tz, "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();
  const options = zones.map((name) => [name, name.replaceAll("_", " ")]);
  const zone = select(options, tz);
  zone.addEventListener("change", () => onchange(localStorage.setItem(ZONE_ITEM, zone.value)));

  function dayInput(name, initial) {
    const value = chosen.get(name) ?? initial;
    const input = h("input", { type: "date", min: "2000-01-01", max: "2999-12-31", value });
    // While a year is typed, the input holds the years 2, 20 and 203.
    input.onchange = () => input.validity.valid && onchange(remember({ [name]: input.value }));
    return input;
  }
  const since = dayInput("since", days && daysAfter(dayIn(tz), 1 - days));
  const until = dayInput("until");
  return {
    fields: [field("From", since), field("To", until), field("Time zone", zone)],
    query: () => ({
      ...(since.value && { since: since.value }),
      ...(until.value && { until: until.value }),
      tz: zone.value,
    }),
  };
}

export const momentIn = (timeZone, text, timeStyle = "short") =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle, timeZone });
