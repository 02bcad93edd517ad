// The frame and its points. The SVG's own units are the frame's pixels, so the browser's matrix
// turns a click into frame coordinates at any zoom, scroll position or pixel ratio.

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 0.03; // Room around the frame, so that a point on its edge is easy to click.
const MAX_ZOOM = 16;
const DRAG_PX = 4;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function element(name, attributes) {
  const node = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return node;
}

export class Stage {
  #points = [];
  #press = null;

  /** Calls `on.click(xy)`, and `on.grab()` then `on.drag(point, xy)` as a point is moved. */
  constructor(svg, on) {
    this.svg = svg;
    this.on = on;
    svg.addEventListener("pointerdown", (event) => this.#down(event));
    svg.addEventListener("pointermove", (event) => this.#move(event));
    svg.addEventListener("pointerup", (event) => this.#up(event));
    svg.addEventListener("pointercancel", () => {
      this.#press = null;
    });
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.25 : 0.8, this.#toFrame(event));
    });
    new ResizeObserver(() => this.frame && this.draw(this.#points)).observe(svg);
  }

  /** Resolves once the image is there, so that nobody marks one frame while seeing another. */
  async show(frame) {
    await Object.assign(new Image(), { src: frame.url })
      .decode()
      .catch(() => {
        throw new Error(
          "The frame could not be loaded. Your saved answers are safe: reload the page.",
        );
      });
    const { url, width, height } = frame;
    this.frame = frame;
    this.svg.querySelector("image").replaceWith(element("image", { href: url, width, height }));
    this.#look(1, width / 2, height / 2);
  }

  /** Draw points of the form {xy, label, markIndex, keypoint}, at a fixed size on the screen. */
  draw(points) {
    this.#points = points;
    const scale = 1 / (this.svg.getScreenCTM()?.a || 1);
    const nodes = points.map(({ xy, label, markIndex }, index) => {
      const group = element("g", {
        class: `point mark-${markIndex % 2}`,
        transform: `translate(${xy}) scale(${scale})`,
        "data-index": index,
      });
      const text = element("text", { x: 11, y: -9 });
      text.textContent = label;
      group.append(element("circle", { r: 8 }), element("circle", { r: 1 }), text);
      return group;
    });
    this.svg.querySelector("g").replaceChildren(...nodes);
  }

  /** Zoom, keeping the point `about` where it is on the screen. */
  zoomBy(factor, about = this.centre) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const shrink = this.zoom / zoom;
    const { x, y } = this.centre;
    this.#look(zoom, about.x + (x - about.x) * shrink, about.y + (y - about.y) * shrink);
  }

  #look(zoom, x, y) {
    const { width, height } = this.frame;
    const slack = (1 - 1 / zoom) * (0.5 + MARGIN);
    this.zoom = zoom;
    this.centre = {
      x: clamp(x, width * (0.5 - slack), width * (0.5 + slack)),
      y: clamp(y, height * (0.5 - slack), height * (0.5 + slack)),
    };
    const [w, h] = [width, height].map((side) => (side * (1 + 2 * MARGIN)) / zoom);
    this.svg.setAttribute(
      "viewBox",
      [this.centre.x - w / 2, this.centre.y - h / 2, w, h].join(" "),
    );
    this.draw(this.#points);
  }

  #toFrame(event) {
    const point = new DOMPoint(event.clientX, event.clientY);
    return point.matrixTransform(this.svg.getScreenCTM().inverse());
  }

  #inFrame(event) {
    const { x, y } = this.#toFrame(event);
    const inside = [clamp(x, 0, this.frame.width), clamp(y, 0, this.frame.height)];
    return inside.map((value) => Math.round(value * 10) / 10);
  }

  #down(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    this.svg.setPointerCapture(event.pointerId);
    const point = this.#points[event.target.closest(".point")?.dataset.index];
    this.#press = { event, point, at: this.#toFrame(event), dragging: false };
  }

  #move(event) {
    const press = this.#press;
    if (!press || !event.isPrimary) return;
    if (!press.dragging) {
      const moved = Math.hypot(
        event.clientX - press.event.clientX,
        event.clientY - press.event.clientY,
      );
      // With nothing to drag or pan, a shaky click is still a click.
      if (moved < DRAG_PX || (!press.point && this.zoom === 1)) return;
      press.dragging = true;
      if (press.point) this.on.grab();
    }
    if (press.point) {
      this.on.drag(press.point, this.#inFrame(event));
    } else {
      const { x, y } = this.#toFrame(event);
      this.#look(this.zoom, this.centre.x + press.at.x - x, this.centre.y + press.at.y - y);
    }
  }

  #up(event) {
    if (!event.isPrimary) return;
    if (this.#press && !this.#press.dragging) this.on.click(this.#inFrame(event));
    this.#press = null;
  }
}
