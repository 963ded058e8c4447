// Numbers and dates as people read them.

export const DAY_MS = 86_400_000;
// A club has one zone wherever its manager is, so the choice outlasts the tab.
const ZONE_ITEM = "facespace-time-zone";

export const number = (value) => value.toLocaleString("en");

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export const people = (value) => count(value, "person", "people");

export const photos = (value) => count(value, "photo");

export const days = (value) => `${value} ${value === 1 ? "day" : "days"}`;

export const size = (gallery) =>
  `${people(gallery.subject_count)} · ${photos(gallery.image_count)}`;

export const score = (value) => value?.toFixed(2) ?? "–";

export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

export const duration = (seconds) =>
  seconds < 1 ? `${Math.ceil(1000 * seconds)} ms` : `${seconds.toFixed(1)} s`;

/** Every time is shown in this zone. It is the browser's, until the user chooses another. */
export const timeZone = () =>
  localStorage.getItem(ZONE_ITEM) ?? Intl.DateTimeFormat().resolvedOptions().timeZone;

export const setTimeZone = (name) => localStorage.setItem(ZONE_ITEM, name);

/** Returns a function that writes a time, or the range between two, in that style. */
const inStyle = (style) => (start, end) => {
  const format = new Intl.DateTimeFormat(undefined, { ...style, timeZone: timeZone() });
  return format.formatRange(new Date(start), new Date(end ?? start));
};

export const moment = inStyle({ dateStyle: "medium", timeStyle: "short" });

export const exactMoment = inStyle({ dateStyle: "medium", timeStyle: "medium" });

export const hours = inStyle({ timeStyle: "short" });

/** A day is text such as "2031-03-04", which sorts as days do. Swedish dates have that form. */
export const dayOf = (time = Date.now(), zone = timeZone()) =>
  new Date(time).toLocaleDateString("sv", { timeZone: zone });

export const daysAfter = (day, count) => dayOf(Date.parse(day) + count * DAY_MS, "UTC");

export const dayName = (day, dateStyle) =>
  new Date(day).toLocaleDateString(undefined, { dateStyle, timeZone: "UTC" });

/** A place in a clip: 65.4 is "1:05". */
export const clockTime = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** 0.003 is "1 in 330". */
export const oneIn = (chance) => `1 in ${number(Math.round((1 / chance).toPrecision(2)))}`;

/** 0.003 is 0.3. Rounded, since a share seldom has an exact percentage in binary. */
export const asPercent = (share) => Number((100 * share).toPrecision(12));
