// What to evaluate, and how.

import { choice, choices, field, form, select, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";

const UNTRAINED = "nearest-mean";
// With fewer, holding some out leaves too small a gallery. Pixels need 8 to set a threshold.
const PEOPLE_FOR_OPEN_SET = { embedding: 4, pixels: 9 };
export const PROTOCOLS = [
  ["open-set", "Open set, with strangers"],
  ["closed-set", "Closed set"],
  ["separate-subjects", "Train on other people"],
  ["separate-images", "Train on other photos"],
];

export function evaluationForm(gallery, methods, onEvaluate) {
  const usual = [UNTRAINED, methods.default];
  const names = new Set([...usual, ...methods.items.map(({ method }) => method)]);
  const tick = (value) =>
    choice({ type: "checkbox", name: "method", value, checked: usual.includes(value) }, value);
  const whole = (attributes) => h("input", { type: "number", min: 1, max: 1000, ...attributes });
  const hasEnough = gallery.subject_count >= PEOPLE_FOR_OPEN_SET[gallery.features];
  const protocol = hasEnough ? "open-set" : "closed-set";

  return form(
    [
      choices("Methods", [...names].map(tick)),
      h(
        "div",
        { class: "field-grid" },
        field(
          "Test",
          select(PROTOCOLS, protocol, { name: "protocol" }),
          "An open set holds up to half of the people out, to see how many strangers get a name.",
        ),
        field(
          "Photos enrolled for each person",
          whole({ name: "size", placeholder: "automatic" }),
          "The other photos are the test.",
        ),
        field(
          "Repeats",
          whole({ name: "repeats", value: 10, required: true }),
          "Each splits the photos at random.",
        ),
      ),
    ],
    submitButton("Run the evaluation"),
    (data) => {
      if (!data.has("method")) throw new Error("Tick at least one method.");
      return onEvaluate({
        method: data.getAll("method"),
        protocol: data.get("protocol"),
        train_per_subject: Number(data.get("size")) || null,
        repeats: Number(data.get("repeats")),
      });
    },
  );
}
