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

/** Colours and shapes come round again, but not in the same pairs. */
const colourOf = (markIndex) => `mark-${markIndex % SHAPES.length}`;
const shapeOf = (markIndex) =>
  SHAPES[(markIndex + Math.floor(markIndex / SHAPES.length)) % SHAPES.length];

export function markIcon(markIndex) {
  const attributes = { class: `icon ${colourOf(markIndex)}`, viewBox: "-13 -13 26 26" };
  return svg("svg", attributes, svg("path", { d: shapeOf(markIndex) }));
}

/** `scale` is frame pixels to a screen pixel. A label goes under a point that is near the top. */
export function pointSymbol({ xy, label, markIndex, held }, scale) {
  return svg(
    "g",
    {
      class: `point ${colourOf(markIndex)}${held ? " held" : ""}`,
      transform: `translate(${xy}) scale(${scale})`,
    },
    svg("path", { class: "halo", d: shapeOf(markIndex) }),
    svg("path", { d: shapeOf(markIndex) }),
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

/** A box or a mask, from the paths of its `area` and its `edge`. Its label stands `at` a place. */
export function shapeSymbol({ area, edge, at, label, markIndex, classes }, scale) {
  const colour = markIndex === undefined ? "" : colourOf(markIndex);
  return svg(
    "g",
    { class: `shape ${colour} ${classes ?? ""}` },
    svg("path", { class: "area", d: area }),
    svg("path", { class: "edge", d: edge }),
    svg("text", { transform: `translate(${at}) scale(${0.8 * scale})`, y: 5 }, label ?? ""),
  );
}

/** What is not yet part of a mark: a `line`, and `dots` of the form {xy, classes}. */
export function sketchSymbols({ line = "", dots = [] }, scale) {
  const dot = ({ xy: [cx, cy], classes = "" }) =>
    svg("circle", { class: `corner ${classes}`, cx, cy, r: 4 * scale });
  return [svg("path", { class: "edge", d: line }), ...dots.map(dot)];
}
