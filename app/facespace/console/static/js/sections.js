// The pages of a gallery, in the order of the menu. Daily work comes first, under no heading.

import { accessLogView } from "./views/access-log.js";
import { attendanceView } from "./views/attendance.js";
import { auditView } from "./views/audit.js";
import { camerasView } from "./views/cameras.js";
import { enrollView } from "./views/enroll.js";
import { evaluateView } from "./views/evaluate.js";
import { identifyView } from "./views/identify.js";
import { keysView } from "./views/keys.js";
import { modelsView } from "./views/models.js";
import { peopleView } from "./views/people.js";
import { personView } from "./views/person.js";
import { settingsView } from "./views/settings.js";
import { visitsView } from "./views/visits.js";

export const SECTIONS = [
  { id: "identify", title: "Identify", view: identifyView, readsPhotos: true },
  { id: "visits", title: "Visits", view: visitsView },
  { id: "attendance", title: "Attendance", view: attendanceView, icon: "check" },
  { id: "people", title: "People", view: peopleView, itemView: personView },
  { id: "enroll", title: "Enroll", view: enrollView, readsPhotos: true },
  { id: "cameras", title: "Cameras", view: camerasView, icon: "camera" },
  { id: "audit", title: "Mix-ups", view: auditView, group: "Accuracy" },
  { id: "evaluate", title: "Evaluate", view: evaluateView, group: "Accuracy" },
  { id: "models", title: "Models", view: modelsView, group: "Accuracy" },
  { id: "settings", title: "Settings", view: settingsView, group: "Admin" },
];

/** The pages that belong to no gallery. */
export const SERVER_SECTIONS = [
  { id: "access-log", title: "Access log", view: accessLogView, icon: "book", group: "Admin" },
  { id: "keys", title: "Keys", view: keysView, icon: "key", group: "Admin" },
];
