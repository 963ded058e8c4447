// The pages of a gallery, in the order of the menu, and the scope that each needs.

import { auditView } from "./views/audit.js";
import { camerasView } from "./views/cameras.js";
import { enrollView } from "./views/enroll.js";
import { evaluateView } from "./views/evaluate.js";
import { identifyView } from "./views/identify.js";
import { modelsView } from "./views/models.js";
import { peopleView } from "./views/people.js";
import { personView } from "./views/person.js";
import { settingsView } from "./views/settings.js";
import { visitsView } from "./views/visits.js";

export const SECTIONS = [
  { id: "identify", title: "Identify", scope: "identify", view: identifyView, readsPhotos: true },
  { id: "enroll", title: "Enroll", scope: "write", view: enrollView, readsPhotos: true },
  { id: "people", title: "People", scope: "write", view: peopleView, itemView: personView },
  { id: "visits", title: "Visits", scope: "write", view: visitsView },
  { id: "cameras", title: "Cameras", scope: "write", view: camerasView, icon: "camera" },
  { id: "models", title: "Models", scope: "write", view: modelsView },
  { id: "evaluate", title: "Evaluate", scope: "write", view: evaluateView },
  { id: "audit", title: "Audit", scope: "write", view: auditView },
  { id: "settings", title: "Settings", scope: "admin", view: settingsView },
];
