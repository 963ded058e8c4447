// Line icons on a grid of 24.

const SVG = "http://www.w3.org/2000/svg";
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const FRAME = "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z";
const CORNERS =
  "M4 8V6a2 2 0 0 1 2-2h2M16 4h2a2 2 0 0 1 2 2v2M20 16v2a2 2 0 0 1-2 2h-2M8 20H6a2 2 0 0 1-2-2v-2";
const BUST = `${circle(9, 8, 3.5)}M2.5 20a6.5 6 0 0 1 13 0`;

const PATHS = {
  audit: "M12 3l7.5 3v6c0 4-3 7.5-7.5 9c-4.5-1.5-7.5-5-7.5-9V6zM9 12l2.2 2.2L15 10",
  back: "M14 6l-6 6l6 6",
  book: "M12 6.5Q8 4 3.5 5v13Q8 17 12 19.5Q16 17 20.5 18V5Q16 4 12 6.5v13",
  camera: `M5 7h2.5L9 5h6l1.5 2H19a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V9a2 2 0 0 1 2-2z${circle(12, 13, 3)}`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  clip: `${FRAME}M10 9l5 3l-5 3z`,
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 19.5h14",
  edit: "M4.5 19.5l1-4.5L16 4.5L19.5 8L9 18.5zM13.5 7l3.5 3.5",
  enroll: `${BUST}M19 8v6M16 11h6`,
  evaluate: "M4 4v16h16M8.5 16v-4M13 16V7M17.5 16v-6",
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  galleries: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  identify: `${CORNERS}M9.5 9.5v1M14.5 9.5v1M9 14.5q3 2.5 6 0`,
  info: `${circle(12, 12, 9)}M12 11v5M12 8v.01`,
  key: `${circle(8, 15, 4)}M11 12l8.5-8M16 7.5l2.5 2.5`,
  leave: "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M10 12h10M16 8l4 4l-4 4",
  models: "M12 3.5l9 4.5l-9 4.5L3 8zM3 12l9 4.5l9-4.5M3 16l9 4.5l9-4.5",
  next: "M10 6l6 6l-6 6",
  people: `${BUST}M15.5 4.8a3.5 3.5 0 0 1 0 6.4M18 14.8q3.3 1.7 3.5 5.2`,
  person: `${circle(12, 8.5, 3.5)}M5 20a7 6 0 0 1 14 0`,
  photo: `${FRAME}${circle(9, 9, 1.2)}M4.5 18l5-4.5l3 2.5l3.5-4l4 4`,
  plus: "M12 5v14M5 12h14",
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  settings: `M4 7h9M18 7h2M4 17h2M11 17h9${circle(15.5, 7, 2.5)}${circle(8.5, 17, 2.5)}`,
  strangers: `${BUST}M16.5 8.5l5 5M21.5 8.5l-5 5`,
  switch: "M8 9.5l4-4l4 4M8 14.5l4 4l4-4",
  trash: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13M10.5 11v5M13.5 11v5",
  unknown: `${BUST}M17 7.5a2.3 2.3 0 1 1 3.2 2.1q-.9.5-.9 1.5M19.3 14v.01`,
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4",
  visits: `${circle(12, 12, 9)}M12 7v5l3.5 2`,
  warning: "M12 4l9.5 16h-19zM12 10.5v4M12 17.2v.01",
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
