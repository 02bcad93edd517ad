// The answer being made for one frame. It knows nothing of the page.
// A point is [x, y], null when it is not visible, and undefined until it has been decided.

export class Draft {
  #history = [];

  /** `marks` is null while there is no answer, and [] for "no instrument". */
  constructor(marks, keypointsOf, maxMarks) {
    this.marks = structuredClone(marks);
    this.keypointsOf = keypointsOf;
    this.maxMarks = maxMarks;
    this.select(0);
  }

  get mark() {
    return this.marks?.[this.markIndex];
  }

  get complete() {
    return this.marks?.every((mark) => this.undecided(mark).length === 0) ?? false;
  }

  undecided(mark) {
    return this.keypointsOf[mark.instrument].filter((id) => mark.points[id] === undefined);
  }

  /** Make a point the one that the next click places: by default, the first undecided one. */
  select(markIndex, keypoint) {
    this.markIndex = markIndex;
    this.keypoint = keypoint ?? (this.mark && this.undecided(this.mark)[0]);
  }

  /** Add a mark. One that has no click yet was only a look at its guide, and is replaced. */
  choose(instrument) {
    const begun = (mark) => Object.keys(mark.points).length || !this.undecided(mark).length;
    const kept = (this.marks ?? []).filter(begun);
    if (kept.length >= this.maxMarks) return false;
    this.remember();
    this.marks = [...kept, { instrument, points: {} }];
    this.select(kept.length);
    return true;
  }

  chooseNothing() {
    this.remember();
    this.marks = [];
    this.select(0);
  }

  remove(markIndex) {
    this.remember();
    this.marks.splice(markIndex, 1);
    if (this.marks.length === 0) this.marks = null;
    this.select(0);
  }

  /** Decide the selected point, and go on to the next that is undecided. */
  place(point) {
    if (!this.keypoint) return;
    this.remember();
    this.mark.points[this.keypoint] = point;
    const unfinished = [this.mark, ...this.marks].find((mark) => this.undecided(mark).length);
    this.select(this.marks.indexOf(unfinished ?? this.mark));
  }

  remember() {
    this.#history.push(structuredClone([this.marks, this.markIndex, this.keypoint]));
  }

  undo() {
    if (this.#history.length) [this.marks, this.markIndex, this.keypoint] = this.#history.pop();
  }
}
