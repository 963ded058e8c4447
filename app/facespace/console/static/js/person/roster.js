// Gives people their display names and details from the club's own spreadsheet.

import { galleryPath, post } from "../api.js";
import { count, people } from "../format.js";
import { nameChips } from "../ui/chips.js";
import { field, select } from "../ui/controls.js";
import { formDialog } from "../ui/dialog.js";
import { fill, h, muted } from "../ui/dom.js";
import { notice, toast } from "../ui/feedback.js";
import { fileButton } from "../ui/files.js";
import { table } from "../ui/layout.js";
import { asText } from "./details.js";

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
    { icon: "upload", needs: "write", input: { accept: ".csv,.tsv,.txt,.xlsx" } },
    ([{ file }]) => askAbout(gallery, file, done),
  );

function askAbout(gallery, roster, done) {
  const [key, shown, joined] = [select([], null, { required: true }), select([]), select([])];
  const sheet = select([]);
  const encoding = select(ENCODINGS);
  const sheetField = Object.assign(field("Sheet", sheet), { hidden: true });
  const encodingField = field("Encoding", encoding, "A CSV from Excel may need another.");
  encodingField.hidden = /\.xlsx$/i.test(roster.name);
  const preview = h("div", { class: "stack", "aria-live": "polite" });
  let asked = 0;

  function send(route) {
    const displayName = [shown.value, joined.value].filter(Boolean).join("+");
    const columns = { key: key.value, display_name: displayName, sheet: sheet.value };
    const form = { roster, ...columns, encoding: encoding.value };
    return post(galleryPath(gallery, ...route), { form });
  }

  /** An answer and a refusal may both list sheets and columns to choose from. */
  function offerChoices({ columns, sheets, key: found }) {
    const offer = (control, names, none, otherwise) => {
      const chosen = [control.value, otherwise].find((name) => names.includes(name)) ?? "";
      fill(control, new Option(none, ""), ...names.map((name) => new Option(name, name)));
      control.value = chosen;
    };
    if (sheets) offer(sheet, sheets, "Choose a sheet");
    if (sheets) sheetField.hidden = false;
    if (!columns) return;
    offer(key, columns, "Choose a column", found);
    for (const control of [shown, joined]) offer(control, columns, "None");
  }

  async function check() {
    const [turn, sentKey] = [++asked, key.value];
    const outcome = await send(["roster", "dry-run"]).catch((error) => error);
    if (turn !== asked) return;
    const sent = [key.value, shown.value, joined.value].join();
    offerChoices(outcome);
    if (sent !== [key.value, shown.value, joined.value].join()) return check();
    if (outcome instanceof Error) fill(preview, notice("warning", outcome.message));
    else if (sentKey) fill(preview, report(outcome));
    else fill(preview, notice("warning", "No column holds the name of anyone in this gallery."));
  }
  for (const control of [key, shown, joined, sheet, encoding])
    control.addEventListener("change", check);
  check();

  formDialog({
    title: roster.name,
    fields: [
      field("Column with the names", key, "As people are named here, such as a member's number."),
      field("Column with the display names", shown, "The other columns become their details."),
      field("Followed by the column", joined, "If first and last names stand apart."),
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

function report(outcome) {
  const { described, rows_without_photos: rows, subjects_without_rows: names } = outcome;
  const asStored = ({ name, display_name: shown, metadata }) => [
    name,
    shown ?? "–",
    Object.entries(metadata ?? {}).map(([heading, value]) =>
      h("div", {}, `${heading}: ${asText(value)}`),
    ),
  ];
  const listed = (title, texts) => texts.length > 0 && [muted(title), nameChips(title, texts)];
  return [
    notice("success", `It has a row for ${people(described)}. Check how the first ones read.`),
    table(
      "As they will be stored",
      ["Name", "Display name", "Details"],
      outcome.first_subjects.map(asStored),
    ),
    listed(
      `${count(rows.length, "row")} without photos`,
      rows.map(({ row, key }) => key ?? `Row ${row}`),
    ),
    listed(`${people(names.length)} without a row`, names),
  ];
}
