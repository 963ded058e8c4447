// The training form. Its fields come from the server's description of each method.

import { field, form, select, submitButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { labelOf } from "../wording.js";

export function trainForm(methods, onTrain) {
  const label = ({ method }) => (method === methods.default ? `${method} (recommended)` : method);
  const chooser = select(
    methods.items.map((each) => [each.method, label(each)]),
    methods.default,
  );
  const summary = h("span");
  const fields = h("div", { class: "field-grid" });
  const chosen = () => methods.items.find(({ method }) => method === chooser.value);

  function showMethod() {
    summary.textContent = chosen().summary;
    fill(
      fields,
      chosen().params.map((param) => field(labelOf(param.name), control(param), param.description)),
    );
  }
  chooser.addEventListener("change", showMethod);
  showMethod();

  return form(
    [field("Method", chooser, summary), h("details", {}, h("summary", {}, "Parameters"), fields)],
    submitButton("Train"),
    (data) => {
      const given = chosen().params.filter(({ name }) => data.get(name) !== "");
      const valueOf = ({ name, choices }) => (choices ? data.get(name) : Number(data.get(name)));
      const params = Object.fromEntries(given.map((param) => [param.name, valueOf(param)]));
      return onTrain({ method: chooser.value, params });
    },
  );
}

function control({ name, type, choices, minimum, maximum, default: usual }) {
  if (choices) return select(choices, usual, { name });
  return h("input", {
    name,
    type: "number",
    min: minimum,
    max: maximum,
    step: type === "integer" ? 1 : "any",
    placeholder: usual ?? "automatic",
    // A browser can't point at a fault in a field that is folded away.
    oninvalid: (event) => (event.target.closest("details").open = true),
  });
}
