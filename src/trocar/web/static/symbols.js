// What is drawn on a frame. Each mark has a shape of its own, so nobody has to go by colour alone.

import { svg } from "./dom.js";

const SHAPES = [
  "M-8 0a8 8 0 1 0 16 0a8 8 0 1 0-16 0",
  "M-7-7h14v14h-14z",
  "M0-10 10 0 0 10-10 0z",
  "M0-11 10 7h-20z",
  "M0 11 10-7h-20z",
  "M-9 0-4.5-8h9L9 0 4.5 8h-9z",
];

export function markIcon(markIndex) {
  const attributes = { class: `icon mark-${markIndex}`, viewBox: "-13 -13 26 26" };
  return svg("svg", attributes, svg("path", { d: SHAPES[markIndex] }));
}

/** `scale` is frame pixels to a screen pixel. A label goes under a point that is near the top. */
export function pointSymbol({ xy, label, markIndex, held }, scale) {
  return svg(
    "g",
    {
      class: `point mark-${markIndex}${held ? " held" : ""}`,
      transform: `translate(${xy}) scale(${scale})`,
    },
    svg("path", { class: "halo", d: SHAPES[markIndex] }),
    svg("path", { d: SHAPES[markIndex] }),
    svg("circle", { r: 1.2 }),
    svg("text", { x: 11, y: xy[1] < 30 * scale ? 22 : -9 }, label),
  );
}

/** The ring that a click must land in, and a line from the click that missed it. */
export function targetSymbol({ xy, label, tolerance_px, given, mistake }, scale) {
  const r = tolerance_px / scale;
  const [x2, y2] = (given ?? xy).map((value, axis) => (value - xy[axis]) / scale);
  return svg(
    "g",
    { class: "target", transform: `translate(${xy}) scale(${scale})` },
    svg("circle", { r }),
    svg("line", { x2, y2 }),
    svg("text", { x: -r - 3, y: 5 }, mistake ? label : "✓"),
  );
}
