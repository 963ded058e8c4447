// The server's messages are written for programs' authors. These are the console's words for them.

const WORDS = [
  [/There is no subject with that id\..*/, "This person has been erased, or merged with another."],
  [
    /There is no unknown visitor with that id\..*/,
    "This visitor has been named, erased or regrouped meanwhile, or has expired.",
  ],
  [/The log has no visit with that id\..*/, "This visit has been erased, or has expired."],
  [/There is no face to teach\..*/, "The visit's picture has been erased, or has expired."],
  [/The visitor has no face with that id\..*/, "One of those faces has expired meanwhile."],
  [
    /Visits need a gallery with `embedding` features(.*) Use `identify`.*/,
    "A clip needs a gallery of ordinary photos$1",
  ],
  [/,? or raise `min_face_size`/, ""],
  [/The gallery has no image with that id/, "This photo is no longer in the gallery"],
  [/`subject`(?! or `subject_id`)/g, "“Whose are they?”"],
  [/`depth=(\d+)`/g, "a depth of $1"],
  [/`depth`/g, "depth"],
  [/`key=([^`]+)`/g, "the column $1"],
  [/`key`/g, "column of names"],
  [/with `sheet`/g, "under “Sheet”"],
  [/`display_name`/g, "display names"],
  [/with `encoding`/g, "under “Encoding”"],
  [/`encoding`/g, "encoding"],
  // Not where it begins a name, as in a folder called "subject 7".
  [/\bsubject(s?)\b(?![ _-]?\d)/g, (_, plural) => (plural ? "people" : "person")],
  [/\bset `?false_match_rate`? to 1\b/g, "choose a closed set in Settings"],
  [/`?\bfalse_match_rate\b`?/g, "false match rate"],
  [/`?\btrain_per_subject\b`?/g, "the number of photos enrolled"],
  [/\b(drop_first|pca_components|selection_ratio)\b/g, (name) => `“${labelOf(name)}”`],
  [/\ban embedding gallery\b/g, "a gallery of ordinary photos"],
  [/,? as image [0-9a-f-]{36}/g, ""],
];
// A message quotes the user's own names, which must stay as they are.
const QUOTED = /((?<!\w)'[^']*'(?!\w)|"[^"]*"|“[^”]*”)/;

/** A method's parameter as the training form calls it: "drop_first" is "Drop first". */
export const labelOf = (parameter) =>
  parameter.replaceAll("_", " ").replace(/^pca\b|^./, (start) => start.toUpperCase());

const reword = (text) => WORDS.reduce((result, pair) => result.replace(...pair), text);

export const inPlainWords = (detail) =>
  detail
    .split(QUOTED)
    .map((part, place) => (place % 2 ? part : reword(part)))
    .join("");

export const howToGetKey = (scope) =>
  `On the server, \`facespace keys create${scope ? ` --scope ${scope}` : ""}\` makes one.`;

export const howToReplaceKey = (scope) =>
  `To get a new one, ask whoever runs Facespace. ${howToGetKey(scope)}`;

export const NEW_KEY = howToReplaceKey("admin");
