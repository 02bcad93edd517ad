// What a mark's box or mask looks like on the stage.

import { Mask } from "./mask.js";

const masks = new WeakMap();

/** A stored mask is replaced and never changed, so it is decoded once. */
export function maskOf(stored) {
  if (!masks.has(stored)) masks.set(stored, Mask.fromJSON(stored));
  return masks.get(stored);
}

export const boxPath = ([left, top, right, bottom]) =>
  `M${left} ${top}H${right}V${bottom}H${left}z`;

/** The box that has these two corners, on whole pixels. Null if it would be empty. */
export function boxBetween(one, other) {
  const [x, y] = [0, 1].map((axis) =>
    [one[axis], other[axis]].map(Math.round).sort((a, b) => a - b),
  );
  return x[0] < x[1] && y[0] < y[1] ? [x[0], y[0], x[1], y[1]] : null;
}

/** Clockwise from the top left, so that each is two places from its opposite. */
export const cornersOf = ([left, top, right, bottom]) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];

/** The paths that `shapeSymbol` draws for a mark, or null if it has no box or mask. */
export function pathsOf({ box, mask }) {
  if (!box) return mask ? maskOf(mask).paths : null;
  const at = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
  return { area: boxPath(box), edge: boxPath(box), at };
}
