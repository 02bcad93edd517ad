// The frame and its marks. The SVG's own units are the frame's pixels, so the browser's matrix
// turns a click into frame coordinates at any zoom, scroll position or pixel ratio.

import { clamp, find, svg } from "./dom.js";
import { pointSymbol, shapeSymbol, sketchSymbols, targetSymbol } from "./symbols.js";

const MARGIN = 0.03; // Room around the frame, so that a point on its edge is easy to click.
const MAX_ZOOM = 16;

export class Stage {
  #points = [];
  #shapes = [];
  #sketch = {};
  #targets = [];
  node = find("#stage");

  constructor() {
    new ResizeObserver(() => this.frame && this.#redraw()).observe(this.node);
  }

  /** Screen pixels to a pixel of the frame. */
  get scale() {
    return this.node.getScreenCTM()?.a || 1;
  }

  show(frame) {
    const { url, width, height } = frame;
    this.frame = frame;
    this.#targets = [];
    find("#stage > image").replaceWith(svg("image", { href: url, width, height }));
    this.fit();
  }

  /** Draw points of the form {xy, label, markIndex, keypoint, held}, over shapes. */
  draw(points, shapes = []) {
    this.#points = points;
    this.#shapes = shapes;
    this.#redraw();
  }

  /** Draw what a tool is in the middle of. */
  sketch(sketch) {
    this.#sketch = sketch;
    find("#sketch").replaceChildren(...sketchSymbols(sketch, 1 / this.scale));
  }

  /** Draw the reference of a practice frame. */
  drawTargets(targets) {
    this.#targets = targets;
    this.#redraw();
  }

  fit() {
    this.#look(1, [0, 0]);
  }

  /** Zoom, keeping the point `about` where it is on the screen. */
  zoomBy(factor, about = this.centre) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const towards = (at, axis) => at + ((this.centre[axis] - at) * this.zoom) / zoom;
    this.#look(zoom, about.map(towards));
  }

  /** Move the view by so many pixels of the screen. */
  panBy(dx, dy) {
    const [x, y] = this.centre;
    this.#look(this.zoom, [x + dx / this.scale, y + dy / this.scale]);
  }

  /** Bring a point into view, if it is not. */
  reveal(xy) {
    const { x, y } = this.toScreen(xy);
    const { left, right, top, bottom } = this.node.getBoundingClientRect();
    if (x < left || x > right || y < top || y > bottom) this.#look(this.zoom, xy);
  }

  toFrame({ clientX, clientY }) {
    const inverse = this.node.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(inverse);
    return [x, y];
  }

  toScreen(xy) {
    return new DOMPoint(...xy).matrixTransform(this.node.getScreenCTM());
  }

  /** The nearest point of the frame, to a tenth of a pixel. */
  inside([x, y]) {
    const kept = [clamp(x, 0, this.frame.width), clamp(y, 0, this.frame.height)];
    return kept.map((value) => Math.round(value * 10) / 10);
  }

  /** The drawn point that is nearest, if one is within so many pixels of the screen. */
  pointNear([x, y], reachPx) {
    const away = ({ xy }) => Math.hypot(xy[0] - x, xy[1] - y) * this.scale;
    return this.#points.filter((p) => away(p) <= reachPx).sort((a, b) => away(a) - away(b))[0];
  }

  #look(zoom, centre) {
    const sides = [this.frame.width, this.frame.height];
    const slack = (1 - 1 / zoom) * (0.5 + MARGIN);
    this.zoom = zoom;
    this.centre = sides.map(
      (side, axis) => side * clamp(centre[axis] / side, 0.5 - slack, 0.5 + slack),
    );
    const seen = sides.map((side) => (side * (1 + 2 * MARGIN)) / zoom);
    const corner = this.centre.map((at, axis) => at - seen[axis] / 2);
    this.node.setAttribute("viewBox", [...corner, ...seen].join(" "));
    this.#redraw();
  }

  #redraw() {
    const scale = 1 / this.scale;
    find("#points").replaceChildren(...this.#points.map((point) => pointSymbol(point, scale)));
    find("#shapes").replaceChildren(...this.#shapes.map((shape) => shapeSymbol(shape, scale)));
    const symbolOf = (target) => (target.edge ? shapeSymbol : targetSymbol)(target, scale);
    find("#targets").replaceChildren(...this.#targets.map(symbolOf));
    this.sketch(this.#sketch);
  }
}
