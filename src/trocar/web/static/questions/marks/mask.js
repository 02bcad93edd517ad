// A set of a frame's pixels. It is computed from the geometry and never read back from a canvas, to
// which some browsers add noise. A pixel belongs to a shape if its middle does.

export class Mask {
  #paths;

  /** `turns` are the places where it begins or ends, counting down each column in turn. */
  constructor({ width, height }, turns = []) {
    Object.assign(this, { width, height, turns });
  }

  /** From COCO's run lengths: five bits a character, from the fourth on as a change from two before. */
  static fromJSON({ width, height, counts }) {
    const runs = [];
    for (let at = 0; at < counts.length; ) {
      let [run, shift, digit] = [0, 0, 32];
      for (; digit & 32; shift += 5) {
        digit = counts.charCodeAt(at++) - 48;
        run |= (digit & 31) << shift;
      }
      if (digit & 16) run |= -1 << shift;
      runs.push(runs.length > 2 ? run + runs.at(-2) : run);
    }
    let place = 0;
    const ends = runs.map((run) => {
      place += run;
      return place;
    });
    return new Mask({ width, height }, ends.length % 2 ? ends.slice(0, -1) : ends);
  }

  /** Inside by the even-odd rule. */
  static polygon(size, corners) {
    const xs = corners.map(([x]) => x);
    return Mask.#fromColumns(size, Math.min(...xs), Math.max(...xs), (x) =>
      corners.flatMap(([x0, y0], at) => {
        const [x1, y1] = corners.at(at - 1);
        return x0 <= x === x1 <= x ? [] : [y0 + ((x - x0) * (y1 - y0)) / (x1 - x0)];
      }),
    );
  }

  /** What a round brush covers on its way from one place to another. */
  static line(size, from, to, radius) {
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]) || 1;
    const aside = [(from[1] - to[1]) / length, (to[0] - from[0]) / length];
    const beside = (xy, way) => xy.map((at, axis) => at + way * radius * aside[axis]);
    const band = [beside(from, 1), beside(to, 1), beside(to, -1), beside(from, -1)];
    const disc = ([cx, cy]) =>
      Mask.#fromColumns(size, cx - radius, cx + radius, (x) => {
        const half = Math.sqrt(Math.max(0, radius ** 2 - (x - cx) ** 2));
        return [cy - half, cy + half];
      });
    return Mask.polygon(size, band).plus(disc(from)).plus(disc(to));
  }

  /** `crossings(x)` are the heights at which the shape's edge crosses that line. */
  static #fromColumns(size, left, right, crossings) {
    const turns = [];
    const last = Math.min(size.width - 1, Math.floor(right - 0.5));
    for (let column = Math.max(0, Math.ceil(left - 0.5)); column <= last; column++) {
      for (const y of crossings(column + 0.5).sort((a, b) => a - b)) {
        const turn = column * size.height + Math.min(Math.max(Math.ceil(y - 0.5), 0), size.height);
        if (turns.at(-1) === turn) turns.pop();
        else turns.push(turn);
      }
    }
    return new Mask(size, turns);
  }

  get isEmpty() {
    return this.turns.length === 0;
  }

  plus(other) {
    return new Mask(
      this,
      combine(this.turns, other.turns, (a, b) => a || b),
    );
  }

  minus(other) {
    return new Mask(
      this,
      combine(this.turns, other.turns, (a, b) => a && !b),
    );
  }

  /** SVG paths of its `area` and its `edge`, and the place that its middle is `at`. */
  get paths() {
    this.#paths ??= trace(this.#columns());
    return this.#paths;
  }

  toJSON() {
    const { width, height } = this;
    const ends =
      this.turns.at(-1) === width * height ? this.turns : [...this.turns, width * height];
    const runs = ends.map((end, at) => end - (ends[at - 1] ?? 0));
    let counts = "";
    runs.forEach((run, at) => {
      let rest = at > 2 ? run - runs[at - 2] : run;
      for (let more = true; more; ) {
        const digit = rest & 31;
        rest >>= 5;
        more = rest !== (digit & 16 ? -1 : 0);
        counts += String.fromCharCode(48 + digit + (more ? 32 : 0));
      }
    });
    return { width, height, counts };
  }

  /** For each column and one more, the rows at which it begins and ends there. */
  #columns() {
    const { width, height, turns } = this;
    const columns = Array.from({ length: width + 1 }, () => []);
    for (let at = 0; at < turns.length; at += 2) {
      for (let x = Math.floor(turns[at] / height); x * height < turns[at + 1]; x++) {
        const top = x * height;
        columns[x].push(Math.max(turns[at] - top, 0), Math.min(turns[at + 1] - top, height));
      }
    }
    return columns;
  }
}

/** The turns of what `keeps(inOne, inOther)`. */
function combine(one, other, keeps) {
  const turns = [];
  for (let [i, j] = [0, 0]; i < one.length || j < other.length; ) {
    const place = Math.min(one[i] ?? Infinity, other[j] ?? Infinity);
    if (one[i] === place) i++;
    if (other[j] === place) j++;
    if (keeps(i % 2 === 1, j % 2 === 1) !== (turns.length % 2 === 1)) turns.push(place);
  }
  return turns;
}

function trace(columns) {
  const found = { area: "", edge: "", at: [0, 0] };
  const spans = (rows) => rows.flatMap((top, at) => (at % 2 ? [] : [[top, rows[at + 1]]]));
  const pixels = columns.flatMap(spans).reduce((sum, [top, bottom]) => sum + bottom - top, 0);
  let passed = 0;
  columns.forEach((rows, x) => {
    for (const [top, bottom] of spans(rows)) {
      found.area += `M${x} ${top}h1V${bottom}h-1z`;
      found.edge += `M${x} ${top}h1M${x} ${bottom}h1`;
      if (passed < pixels / 2) found.at = [x, (top + bottom) / 2];
      passed += bottom - top;
    }
    for (const [top, bottom] of spans(combine(rows, columns[x - 1] ?? [], (a, b) => a !== b))) {
      found.edge += `M${x} ${top}V${bottom}`;
    }
  });
  return found;
}
