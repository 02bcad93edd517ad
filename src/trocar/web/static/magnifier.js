// An enlarged view of the place that is pointed at. It keeps to a corner, clear of hand and work.

import { find } from "./dom.js";

const POWER = 3;
const CLEARANCE_PX = 40;

export class Magnifier {
  #canvas = find("#magnifier");

  constructor(stage) {
    this.stage = stage;
  }

  hide() {
    this.#canvas.hidden = true;
  }

  show(image, xy) {
    const canvas = this.#canvas;
    canvas.hidden = false;
    this.#dodge(this.stage.toScreen(xy));
    const side = Math.round(canvas.clientWidth * devicePixelRatio);
    Object.assign(canvas, { width: side, height: side });
    const scale = this.stage.scale * POWER * devicePixelRatio;
    const [left, top] = xy.map((at) => side / 2 - at * scale);
    const pen = canvas.getContext("2d");
    pen.drawImage(image, left, top, image.width * scale, image.height * scale);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, side / 2, side / 2);
    drawCrosshair(pen);
  }

  #dodge({ x, y }) {
    const { left, top } = this.stage.node.getBoundingClientRect();
    const reach = this.#canvas.clientWidth + CLEARANCE_PX;
    this.#canvas.classList.toggle("right", x < left + reach && y < top + reach);
  }
}

function drawCrosshair(pen) {
  const arms = new Path2D("M-22 0h17M22 0H5M0-22v17M0 22V5");
  Object.assign(pen, { strokeStyle: "black", lineWidth: 3 }).stroke(arms);
  Object.assign(pen, { strokeStyle: "white", lineWidth: 1 }).stroke(arms);
}
