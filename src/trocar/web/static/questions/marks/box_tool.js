// Boxes: drag one or click two corners, then drag or nudge a corner. `drawing.js` says what a tool is.

import { boxBetween, boxPath, cornersOf } from "./regions.js";

export class BoxTool {
  constructor(page) {
    this.page = page;
  }

  hint({ mark, corners }) {
    if (mark.box) return "Drag a corner to adjust the box. Drag elsewhere for another of its kind.";
    return corners.length ? "Click the opposite corner." : "Drag a tight box around it.";
  }

  click(xy) {
    const { mark, marks, corners } = this.page.draft;
    if (mark.box) {
      const under = smallestAround(marks, xy);
      if (under >= 0) this.page.edit((draft) => draft.select(under));
    } else if (corners.length) {
      this.#finish(corners[0], xy);
    } else {
      this.page.edit((draft) => draft.addCorner(xy));
    }
  }

  stroke(from) {
    return draggedBox(this.page, from, (to) => this.#finish(from, to));
  }

  sketch({ corners }, aimed) {
    const box = corners.length && aimed && boxBetween(corners[0], aimed);
    return { line: box ? boxPath(box) : "", dots: corners.map((xy) => ({ xy })) };
  }

  #finish(from, to) {
    const box = boxBetween(this.page.stage.inside(from), to);
    if (!box) return;
    const corner = (to[1] < from[1] ? [0, 1] : [3, 2])[Number(to[0] > from[0])];
    this.page.edit((draft) => draft.drawBox(box, corner));
  }
}

/** A stroke that shows its box, and calls `finish(xy)` with the corner where it ends. */
export function draggedBox(page, from, finish) {
  let last = from;
  return {
    to(xy) {
      last = page.stage.inside(xy);
      const box = boxBetween(page.stage.inside(from), last);
      page.preview({ line: box ? boxPath(box) : "" });
    },
    end() {
      page.preview(null);
      finish(last);
    },
    cancel: () => page.preview(null),
  };
}

/** The chosen box's corners, as points that can be dragged. */
export function handlesOf({ mark, markIndex, held }) {
  return (mark?.box ? cornersOf(mark.box) : []).map((xy, corner) => {
    return { xy, markIndex, corner, label: "", held: held?.corner === corner };
  });
}

function smallestAround(marks, [x, y]) {
  const area = ({ box }) =>
    box && box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]
      ? (box[2] - box[0]) * (box[3] - box[1])
      : Infinity;
  const areas = marks.map(area);
  return Number.isFinite(Math.min(...areas)) ? areas.indexOf(Math.min(...areas)) : -1;
}
