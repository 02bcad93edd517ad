// The hand tools for masks. `drawing.js` says what a tool is.

import { Mask } from "./mask.js";

const CLOSING_REACH_PX = 10;

export class PolygonTool {
  takesAway = true;

  constructor(page) {
    this.page = page;
  }

  hint({ corners }) {
    return corners.length < 3
      ? "Click along its edge. Another polygon adds a part, or takes one away."
      : "Go on, or click the first corner to close the polygon.";
  }

  click(xy, away) {
    const { corners } = this.page.draft;
    const apart = ([x, y]) => Math.hypot(x - xy[0], y - xy[1]) * this.page.stage.scale;
    if (corners.length >= 3 && apart(corners[0]) <= CLOSING_REACH_PX) this.close(away);
    else this.page.edit((draft) => draft.addCorner(xy));
  }

  close(away) {
    const { corners } = this.page.draft;
    if (corners.length < 3) return;
    const inside = Mask.polygon(this.page.stage.frame, corners);
    this.page.setMask(away ? this.page.mask.minus(inside) : this.page.mask.plus(inside));
  }

  sketch({ corners }, aimed) {
    const line = corners.length ? `M${[...corners, ...(aimed ? [aimed] : [])].join(" ")}` : "";
    return { line, dots: corners.map((xy) => ({ xy })) };
  }
}

export class BrushTool {
  hasWidth = true;

  constructor(page, erases) {
    Object.assign(this, { page, erases });
  }

  hint() {
    return this.erases ? "Rub out what does not belong." : "Paint over all of it that you can see.";
  }

  click(xy, away) {
    this.stroke(xy, away).end();
  }

  stroke(from, away) {
    const { page } = this;
    let [mask, last] = [page.mask, from];
    const to = (xy) => {
      const painted = Mask.line(page.stage.frame, last, xy, this.#radius);
      mask = this.erases || away ? mask.minus(painted) : mask.plus(painted);
      last = xy;
      page.preview({ mask });
    };
    to(from);
    return {
      to,
      end() {
        page.preview(null);
        page.setMask(mask);
      },
      cancel: () => page.preview(null),
    };
  }

  sketch(_, aimed) {
    const r = this.#radius;
    const half = `a${r} ${r} 0 1 0`;
    return aimed
      ? { line: `M${aimed[0] - r} ${aimed[1]}${half} ${2 * r} 0${half} ${-2 * r} 0` }
      : {};
  }

  /** At least half a pixel's diagonal, so that a click always paints the pixel under it. */
  get #radius() {
    return Math.max(this.page.widthPx / 2, 0.71);
  }
}
