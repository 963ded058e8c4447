// Gives people their display names and details from the club's own spreadsheet.

import { galleryPath, post } from "../api.js";
import { count, people } from "../format.js";
import { field, select } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { nameChips } from "../ui/chips.js";
import { notice, toast } from "../ui/feedback.js";
import { fileButton } from "../ui/files.js";

const ENCODINGS = [
  ["utf-8", "Unicode"],
  ["cp1252", "Western European (cp1252)"],
  ["cp1250", "Central European (cp1250)"],
  ["cp1251", "Cyrillic (cp1251)"],
  ["cp932", "Japanese (cp932)"],
  ["cp949", "Korean (cp949)"],
  ["gbk", "Chinese, simplified (gbk)"],
  ["cp950", "Chinese, traditional (cp950)"],
];

export const rosterButton = (gallery, done) =>
  fileButton(
    "Add a roster",
    { icon: "upload", input: { accept: ".csv,.tsv,.txt,.xlsx" } },
    ([{ file }]) => askAbout(gallery, file, done),
  );

function askAbout(gallery, roster, done) {
  const [key, shown] = [select([], null, { required: true }), select([])];
  const sheet = select([]);
  const encoding = select(ENCODINGS);
  const sheetField = Object.assign(field("Sheet", sheet), { hidden: true });
  const encodingField = field("Encoding", encoding, "A CSV from Excel may need another.");
  encodingField.hidden = /\.xlsx$/i.test(roster.name);
  const preview = h("div", { class: "stack", "aria-live": "polite" });
  let asked = 0;

  function send(route) {
    const columns = { key: key.value, display_name: shown.value, sheet: sheet.value };
    const form = { roster, ...columns, encoding: encoding.value };
    return post(galleryPath(gallery, ...route), { form });
  }

  /** A refusal may list sheets or columns to choose from. Says whether that is all it asks for. */
  function offerChoices({ columns, sheets }) {
    const offer = (control, names, none) => {
      const chosen = names.includes(control.value) ? control.value : "";
      fill(control, new Option(none, ""), ...names.map((name) => new Option(name, name)));
      control.value = chosen;
    };
    if (sheets) offer(sheet, sheets, "Choose a sheet");
    if (sheets) sheetField.hidden = false;
    if (columns) offer(key, columns, "Choose a column");
    if (columns) offer(shown, columns, "None");
    return columns ? !key.value : Boolean(sheets);
  }

  async function check() {
    const turn = ++asked;
    const content = await send(["roster", "dry-run"]).then(
      (outcome) => report(outcome),
      (error) => !offerChoices(error) && notice("warning", error.message),
    );
    if (turn === asked) fill(preview, content);
  }
  for (const control of [key, shown, sheet, encoding]) control.addEventListener("change", check);
  check();

  formDialog({
    title: roster.name,
    fields: [
      field("Column with the names", key, "As people are named here, such as a member's number."),
      field("Column with the display names", shown, "The other columns become their details."),
      sheetField,
      encodingField,
      preview,
    ],
    action: "Apply the roster",
    submit: () => send(["roster"]),
    done({ described }) {
      toast(`The roster was applied to ${people(described)}.`);
      done?.();
    },
  });
}

function report({ described, rows_without_photos: rows, subjects_without_rows: names }) {
  const listed = (title, texts) =>
    texts.length > 0 && [h("p", { class: "muted" }, title), nameChips(title, texts)];
  return [
    notice("success", `It has a row for ${people(described)}.`),
    listed(
      `${count(rows.length, "row")} without photos`,
      rows.map(({ row, key }) => key ?? `Row ${row}`),
    ),
    listed(`${people(names.length)} without a row`, names),
  ];
}
