// The answer being made for one frame. It knows nothing of the page.
// A point is [x, y], null when it is not visible, and undefined until it has been decided.
// A spot, {markIndex, keypoint} or {markIndex, corner}, says which point or corner of a box is meant.

import { boxBetween, cornersOf } from "./regions.js";

export class Draft {
  #past = [];
  #future = [];
  #nudging = false;
  /** The spot that was placed or picked last, which the arrow keys move. */
  held = null;
  /** The corners clicked so far, of a polygon or a box that is not finished. */
  corners = [];
  /** The clicks that the chosen mark's mask came from, if a model made it. */
  prompt = null;

  /** `marks` is null while there is no answer, and [] for "no instrument". */
  constructor(marks, { keypointsOf, shapeOf, maxMarks }) {
    Object.assign(this, { marks: structuredClone(marks), keypointsOf, shapeOf, maxMarks });
    this.#advance(0);
  }

  get mark() {
    return this.marks?.[this.markIndex];
  }

  /** The chosen mark's shape: "keypoints", "box" or "mask". */
  get shape() {
    return this.shapeOf[this.mark?.instrument];
  }

  /** The first mark that is to have a box or a mask, and has none. */
  get blank() {
    return this.marks?.find((mark) => this.#isDrawn(mark) && !mark[this.shapeOf[mark.instrument]]);
  }

  get complete() {
    return this.marks?.every((mark) => this.undecided(mark).length === 0) ?? false;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  get spots() {
    return (this.marks ?? []).flatMap((mark, markIndex) =>
      this.keypointsOf[mark.instrument].map((keypoint) => ({ markIndex, keypoint })),
    );
  }

  pointAt(spot) {
    const mark = spot && this.marks?.[spot.markIndex];
    if (spot?.corner === undefined) return mark?.points[spot.keypoint];
    return mark?.box && cornersOf(mark.box)[spot.corner];
  }

  undecided(mark) {
    return this.keypointsOf[mark.instrument].filter((id) => mark.points[id] === undefined);
  }

  /** Make a point the one that the next click places: by default, the first undecided one. */
  select(markIndex, keypoint) {
    if (markIndex !== this.markIndex) this.prompt = null;
    if (this.held?.corner !== undefined && markIndex !== this.held.markIndex) this.held = null;
    this.corners = [];
    this.markIndex = markIndex;
    this.keypoint = keypoint ?? (this.mark && this.undecided(this.mark)[0]);
    if (keypoint) this.hold({ markIndex, keypoint });
  }

  /** Select the next key point or drawn mark (1) or the previous (-1), going round all the marks. */
  step(by) {
    const drawn = (this.marks ?? []).flatMap((m, markIndex) =>
      this.#isDrawn(m) ? [{ markIndex }] : [],
    );
    const spots = [...this.spots, ...drawn].sort((a, b) => a.markIndex - b.markIndex);
    const at = spots.findIndex((spot) => isSameSpot(spot, this));
    const spot = spots.at(at < 0 ? Math.min(by, 0) : (at + by) % spots.length);
    if (spot) this.select(spot.markIndex, spot.keypoint);
  }

  hold({ markIndex, keypoint, corner }) {
    this.held = { markIndex, keypoint, corner };
    this.#nudging = false;
  }

  /**
   * Add a mark, or give false if the frame is full. It replaces any mark that has no click yet.
   * A class with no key points is replaced if it was chosen last, and is never there twice.
   */
  choose(instrument) {
    const stays = (mark, at, marks) => {
      if (this.#isDrawn(mark)) return mark.box || mark.mask;
      return this.keypointsOf[mark.instrument].length
        ? Object.keys(mark.points).length > 0
        : at < marks.length - 1 && mark.instrument !== instrument;
    };
    const kept = (this.marks ?? []).filter(stays);
    if (kept.length >= this.maxMarks) return false;
    this.#replace([...kept, { instrument, points: {} }]);
    this.select(kept.length);
    return true;
  }

  chooseNothing() {
    this.#replace([]);
    this.select(0);
  }

  remove(markIndex) {
    if (!this.marks?.[markIndex]) return;
    const kept = this.marks.filter((_, index) => index !== markIndex);
    this.#replace(kept.length ? kept : null);
    this.#advance(0);
  }

  /** Decide the selected point, and go on to the next that is undecided. */
  place(point) {
    if (!this.keypoint) return;
    this.remember();
    this.hold(this);
    this.move(point);
    this.#advance(this.markIndex);
  }

  /** Put the held point elsewhere, as part of the step that was remembered last. */
  move(point) {
    const { markIndex, keypoint, corner } = this.held;
    const mark = this.marks[markIndex];
    if (corner === undefined) {
      mark.points[keypoint] = point;
    } else {
      const opposite = cornersOf(mark.box)[(corner + 2) % 4];
      mark.box = boxBetween(opposite, point) ?? mark.box;
      const isOpposite = (xy) => xy.every((at, axis) => at === Math.round(opposite[axis]));
      const now = cornersOf(mark.box).findIndex(isOpposite);
      if (now >= 0) this.held.corner = (now + 2) % 4;
    }
    // A mask that was derived from the old points or box would no longer fit.
    delete mark.mask;
    delete mark.mask_origin;
  }

  addCorner(xy) {
    this.remember();
    this.corners = [...this.corners, xy];
  }

  /** Give the chosen mark this box or, if it has one, add another of its kind. */
  drawBox(box, corner) {
    if (!this.mark.box) this.remember();
    else if (!this.choose(this.mark.instrument)) return;
    this.mark.box = box;
    this.corners = [];
    this.hold({ markIndex: this.markIndex, corner });
  }

  /** A mask that a person has changed is theirs, wherever it came from. */
  setMask(mark, mask, prompt) {
    if ((mask?.counts ?? null) === (mark.mask?.counts ?? null) && !this.corners.length) return;
    this.remember();
    delete mark.mask_origin;
    if (mask) mark.mask = mask;
    else delete mark.mask;
    if (mark === this.mark) Object.assign(this, { prompt, corners: [] });
  }

  /** Like `move`, but a run of nudges is a step of its own. */
  nudge(point) {
    if (!this.#nudging) this.remember();
    this.#nudging = true;
    this.move(point);
  }

  remember() {
    this.#past.push(this.#snapshot());
    this.#future = [];
    this.#nudging = false;
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  #replace(marks) {
    this.remember();
    this.marks = marks;
    this.held = null;
    this.prompt = null;
  }

  #isDrawn(mark) {
    return this.shapeOf[mark.instrument] !== "keypoints";
  }

  /** Select an undecided point: of this mark if it has one, else of any. */
  #advance(markIndex) {
    const open = (mark) => this.undecided(mark).length > 0;
    const marks = this.marks ?? [];
    const stay = !marks.some(open) || open(marks[markIndex]);
    this.select(stay ? markIndex : marks.findIndex(open));
  }

  /** Masks, boxes and lists are replaced and never changed, so they need no copy. */
  #snapshot() {
    const { markIndex, keypoint, corners, prompt } = this;
    const marks = this.marks?.map((mark) => ({ ...mark, points: { ...mark.points } })) ?? null;
    return { marks, markIndex, keypoint, corners, prompt, held: this.held && { ...this.held } };
  }

  #travel(from, to) {
    if (from.length === 0) return;
    to.push(this.#snapshot());
    Object.assign(this, from.pop());
    this.#nudging = false;
  }
}

export function isSameSpot(one, other) {
  return one.markIndex === other?.markIndex && one.keypoint === other?.keypoint;
}
