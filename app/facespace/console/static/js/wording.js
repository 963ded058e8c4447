// The server's messages are written for programs' authors. These are the console's words for them.

const WORDS = [
  [/\bsubjects\b/g, "people"],
  [/\bsubject\b/g, "person"],
  [/\bset `?false_match_rate`? to 1\b/g, "choose a closed set in Settings"],
  [/`?\bfalse_match_rate\b`?/g, "false match rate"],
  [/`?\btrain_per_subject\b`?/g, "the number of photos enrolled"],
  [/\ban embedding gallery\b/g, "a gallery of ordinary photos"],
  [/,? as image [0-9a-f-]{36}/g, ""],
];
// A message quotes the user's own names, which must stay as they are.
const QUOTED = /((?<!\w)'[^']*'(?!\w)|"[^"]*"|“[^”]*”)/;

const reword = (text) => WORDS.reduce((result, pair) => result.replace(...pair), text);

export const inPlainWords = (detail) =>
  detail
    .split(QUOTED)
    .map((part, place) => (place % 2 ? part : reword(part)))
    .join("");

/** What a person is called on screen. `name` is the unique one. */
export const titleOf = ({ name, display_name }) => display_name ?? name;

export const howToGetKey = (scope) =>
  `On the server, \`facespace keys create --scope ${scope}\` makes one.`;

export const NEW_KEY = `To get a new one, ask whoever runs Facespace. ${howToGetKey("admin")}`;
