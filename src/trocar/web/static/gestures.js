// What a mouse, a pen and fingers mean on the stage: a click, a drag, a stroke, a pan or a pinch.

const DOUBLE_TAP_MS = 350;
const MOUSE = { slipPx: 4, reachPx: 10 };
const FINGER = { slipPx: 10, reachPx: 22 };

const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
const middle = (a, b) => ({
  clientX: (a.clientX + b.clientX) / 2,
  clientY: (a.clientY + b.clientY) / 2,
});

export class Gestures {
  #down = new Map();
  #press = null;
  #lastTap = null;

  /**
   * Calls `on.click(xy, point, event)` with any point that lies there, and `on.doubleClick()`;
   * `on.grab(point, byFinger)`, which may say no, then `on.drag(xy)`; and `on.aim(xy)` with the place
   * that is pointed at, or null. `on.stroke(xy, event)` may give a stroke that begins there, with
   * `to(xy)`, `end()` and `cancel()`.
   */
  constructor(stage, on) {
    this.stage = stage;
    this.on = on;
    const listen = (type, handler) => stage.node.addEventListener(type, handler.bind(this));
    listen("pointerdown", this.#start);
    listen("mousedown", (event) => event.detail > 1 && this.#skipClick());
    listen("pointermove", this.#move);
    listen("pointerup", this.#end);
    listen("pointercancel", this.#forget);
    listen("pointerleave", () => on.aim(null));
    listen("wheel", this.#wheel);
    listen("contextmenu", (event) => this.#down.size && event.preventDefault());
  }

  #start(event) {
    if (event.button > 2 || (event.button > 0 && this.#down.size)) return;
    this.stage.node.setPointerCapture(event.pointerId);
    this.#down.set(event.pointerId, event);
    this.#press?.stroke?.cancel();
    const hand = event.pointerType === "touch" ? FINGER : MOUSE;
    const xy = this.stage.toFrame(event);
    const point = this.stage.pointNear(xy, hand.reachPx);
    // A second finger ends the press, so that a pinch places nothing.
    const doing = event.button === 0 ? "click" : "pan";
    this.#press = this.#down.size === 1 ? { event, hand, xy, point, doing } : null;
    this.on.aim(this.#press && xy);
    const tap = hand === FINGER && this.#lastTap;
    if (tap && event.timeStamp - tap.timeStamp < DOUBLE_TAP_MS && apart(event, tap) < hand.slipPx) {
      this.#skipClick();
    }
  }

  /** A double click or tap is one click. */
  #skipClick() {
    if (this.#press) this.#press.isRepeat = true;
  }

  #move(event) {
    const last = this.#down.get(event.pointerId);
    if (last) this.#down.set(event.pointerId, event);
    if (!last) this.on.aim(this.stage.toFrame(event));
    else if (this.#press) this.#slide(this.#press, last, event);
    else if (this.#down.size === 2) this.#pinch(last, event);
  }

  #slide(press, last, event) {
    if (press.doing === "click" && apart(event, press.event) >= press.hand.slipPx) {
      press.doing = this.#beginSliding(press);
    }
    const xy = this.stage.toFrame(event);
    if (press.doing === "drag") {
      const moved = press.point.xy.map((at, axis) => at + xy[axis] - press.xy[axis]);
      this.on.drag(this.stage.inside(moved));
    } else if (press.doing === "stroke") {
      const steps = event.getCoalescedEvents?.() ?? [];
      for (const step of steps.length ? steps : [event]) press.stroke.to(this.stage.toFrame(step));
      this.on.aim(xy);
    } else if (press.doing === "pan") {
      this.#pan(last, event);
      this.on.aim(null);
    } else {
      this.on.aim(xy);
    }
  }

  /** With nothing to drag, draw or pan, sliding only takes aim. */
  #beginSliding(press) {
    if (press.point && this.on.grab(press.point, press.hand === FINGER)) return "drag";
    press.stroke = this.on.stroke(press.xy, press.event) || null;
    if (press.stroke) return "stroke";
    return this.stage.zoom > 1 ? "pan" : "click";
  }

  #pinch(last, event) {
    const other = [...this.#down.values()].find((finger) => finger !== event);
    const factor = apart(event, other) / apart(last, other);
    if (Number.isFinite(factor)) this.stage.zoomBy(factor, this.stage.toFrame(middle(last, other)));
    this.#pan(middle(last, other), middle(event, other));
  }

  #pan(from, to) {
    this.stage.panBy(from.clientX - to.clientX, from.clientY - to.clientY);
  }

  #end(event) {
    if (this.#press?.doing === "click" && !this.#press.isRepeat) {
      this.#lastTap = event;
      this.on.click(this.stage.inside(this.stage.toFrame(event)), this.#press.point, event);
    } else if (this.#press?.doing === "click") {
      this.on.doubleClick();
    }
    this.#press?.stroke?.end();
    this.#press = null;
    this.#forget(event);
  }

  #forget(event) {
    this.#press?.stroke?.cancel();
    this.#down.delete(event.pointerId);
    this.#press = null;
  }

  /** A wheel's notch is a quarter more or less. A touchpad sends many small steps. */
  #wheel(event) {
    event.preventDefault();
    const notch = event.deltaMode ? 1 : event.ctrlKey ? 20 : 50;
    const notches = Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / notch, 1);
    this.stage.zoomBy(1.25 ** -notches, this.stage.toFrame(event));
    this.on.aim(this.stage.toFrame(event));
  }
}
