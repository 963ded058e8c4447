// The fields above a list. Their values are kept in the address, so Back and Reload find them.

import { dayOf, daysAfter, setTimeZone, timeZone } from "../format.js";
import { currentPlace, remember } from "../routes.js";
import { field, select, textInput } from "./controls.js";
import { h } from "./dom.js";

/** A filter's name is that of the API's parameter. `query` gives the filters that have a value. */
export function filterBar(onchange, ...fields) {
  // While a year is typed, a date input holds the years 2, 20 and 203, which are not valid.
  const oninput = ({ target }) => target.validity.valid && onchange();
  const element = h("div", { class: "filters", role: "search", oninput }, fields);
  function query() {
    const controls = [...element.querySelectorAll("[name]:valid")];
    const pairs = controls.map(({ name, value }) => [name, value.trim()]);
    return Object.fromEntries(pairs.filter(([, value]) => value));
  }
  return { element, query };
}

const chosen = (name) => currentPlace().query.get(name);

const oninput = ({ target }) => target.validity.valid && remember({ [target.name]: target.value });

export const menuFilter = (label, name, options) =>
  field(label, select(options, chosen(name), { name, oninput }));

export const inputFilter = (label, name, { value, ...attributes }) =>
  field(label, textInput({ name, value: chosen(name) ?? value, oninput, ...attributes }));

export const nameFilter = () =>
  inputFilter("Search by name", "search", { type: "search", maxlength: 200 });

/** With `days`, the period is at first that many, up to today. Otherwise it is open at both ends. */
export function periodFilters(days) {
  const date = { type: "date", min: "2000-01-01", max: "2999-12-31" };
  const zones = [...new Set([timeZone(), "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();
  const options = zones.map((name) => [name, name.replaceAll("_", " ")]);
  const zone = select(options, timeZone(), { name: "tz", oninput: () => setTimeZone(zone.value) });
  return [
    inputFilter("From", "since", { ...date, value: days && daysAfter(dayOf(), 1 - days) }),
    inputFilter("To", "until", date),
    field("Time zone", zone),
  ];
}
