// Numbers and dates as people read them.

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

export const moment = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const exactMoment = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const period = (start, end) =>
  new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }).formatRange(
    new Date(start),
    new Date(end),
  );

/** The time of day, or a range of times. */
export const hours = (start, end) =>
  new Intl.DateTimeFormat(undefined, { timeStyle: "short" }).formatRange(
    new Date(start),
    new Date(end),
  );

export function dayName(text) {
  const day = new Date(text);
  const isToday = day.toDateString() === new Date().toDateString();
  return isToday ? "Today" : day.toLocaleDateString(undefined, { dateStyle: "full" });
}

/** A place in a clip: 65.4 is "1:05". */
export const clockTime = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** 0.003 is "1 in 330". */
export const oneIn = (chance) => `1 in ${number(Math.round((1 / chance).toPrecision(2)))}`;

/** 0.003 is 0.3. Rounded, since a share seldom has an exact percentage in binary. */
export const asPercent = (share) => Number((100 * share).toPrecision(12));
