// Shows whom a zip would enroll. Only the server can tell, so the zip is sent for that too.

import { galleryPath, post } from "../api.js";
import { count, people, photos } from "../format.js";
import { peopleFound } from "../ui/chips.js";
import { button, field, form, select, submitButton, textInput } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { card } from "../ui/layout.js";
import { planPreview } from "../ui/slot.js";
import { leftOut } from "./outcomes.js";
import { ZipRun } from "./zip-run.js";

const MAX_ZIP_BYTES = 2 * 2 ** 30;
const ENCODINGS = [
  ["utf-8", "Unicode (most zips)"],
  ["cp437", "US (cp437)"],
  ["cp850", "Western European (cp850)"],
  ["cp852", "Central European (cp852)"],
  ["cp866", "Cyrillic (cp866)"],
  ["cp932", "Japanese (cp932)"],
  ["cp949", "Korean (cp949)"],
  ["gbk", "Chinese, simplified (gbk)"],
  ["cp950", "Chinese, traditional (cp950)"],
];

export function zipReview({ gallery, signal }, archive, { onStart, onCancel }) {
  if (archive.size > MAX_ZIP_BYTES) {
    throw new Error(
      "A zip may have 2 GB at most. Unpack it and give the folder, which may be of any size.",
    );
  }
  const onchange = () => preview.show();
  const encoding = select(ENCODINGS, null, { onchange });
  const subject = textInput({ onchange });
  const depth = textInput({ type: "number", min: 1, onchange });
  const fields = () => ({
    archive,
    encoding: encoding.value,
    subject: subject.value.trim(),
    depth: depth.value,
  });
  const ask = (options) =>
    post(galleryPath(gallery, "import", "dry-run"), { form: fields(), ...options });
  const preview = planPreview(signal, "Reading the names", ask, planned);
  preview.show();

  const leaving = (action) => () => (preview.stop(), action());
  return card(
    archive.name,
    form(
      [
        h(
          "div",
          { class: "field-grid" },
          field("Whose are they? (optional)", subject, "Give a name if all are one person's."),
          field("Depth (optional)", depth, "The level that names the people: 1 is the zip's top."),
          field(
            "Encoding of the file names",
            encoding,
            "Only zips from Windows may need another choice.",
          ),
        ),
        preview.element,
      ],
      [submitButton("Enroll the zip"), button("Cancel", { onclick: leaving(onCancel) })],
      leaving(() => onStart(new ZipRun(gallery, { form: fields() }))),
    ),
  );
}

function planned(plan) {
  const { subjects, known_strangers: strangers, refused_files: refused } = plan;
  const total = subjects.reduce((sum, each) => sum + each.photo_count, 0);
  const known = subjects.filter((each) => !each.is_new).length;
  const parts = [
    `${photos(total)} of ${people(subjects.length)}`,
    known > 0 && `${people(known)} enrolled already`,
    strangers > 0 && count(strangers, "known stranger"),
    refused.length > 0 && `${count(refused.length, "file")} will be refused`,
  ];
  return [
    h("p", {}, parts.filter(Boolean).join(" · ")),
    peopleFound(subjects.map((each) => [each.name, each.photo_count])),
    leftOut(plan),
  ];
}
