// The editor of marks: key points, boxes and masks. `editors.js` says what an editor is.

import { showProblem } from "../api.js";
import { find } from "../dom.js";
import { handlesOf } from "./marks/box_tool.js";
import { Draft, isSameSpot } from "./marks/draft.js";
import { Drawing } from "./marks/drawing.js";
import { Guide, words } from "./marks/guide.js";
import { pathsOf } from "./marks/regions.js";

export default class MarksEditor {
  #annotator;
  #stage;
  #draft;
  #drawing;
  #redrawing;
  #guide = new Guide((change) => this.#edit(change));

  gestures = {
    aim: (xy) => {
      this.#annotator.aim(this.#draft.keypoint || this.#draft.shape === "box" ? xy : null);
      this.#drawing.aim(xy);
    },
    centre: () => this.#held ?? undefined,
    click: (xy, point, event) => {
      if (this.#draft.keypoint) this.#edit((draft) => draft.place(xy));
      else if (point && !this.#isDrawing) this.#edit((draft) => draft.hold(point));
      else if (this.#drawing.tool && !this.#annotator.busy) this.#drawing.click(xy, event);
    },
    doubleClick: () => this.#drawing.close(),
    stroke: (xy, event) => this.#drawing.stroke(xy, event),
    grab: (point, byFinger) => {
      // A finger slides to take aim, and the last point is often within its reach.
      if ((byFinger && this.#draft.keypoint) || this.#isDrawing) return false;
      this.#draft.remember();
      this.#draft.hold(point);
      return true;
    },
    drag: (xy) => {
      this.#edit((draft) => this.#held && draft.move(xy));
      this.#annotator.aim(xy);
    },
  };

  keys = {
    h: () => {
      if (this.#drawing.tool) this.#drawing.toggleCutting();
      else this.#edit((draft) => draft.place(null));
    },
    p: (event) => {
      const middle = this.#stage.inside(this.#stage.centre);
      if (this.#drawing.tool) this.gestures.click(middle, null, event);
      else this.#editByKey((draft) => draft.place(middle));
    },
    e: (event) => this.#draft.shape === "mask" && this.#drawing.nextTool(event.shiftKey ? -1 : 1),
    enter: () => find(this.#draft.corners.length >= 3 ? "#close" : "#save").click(),
    x: () => "mending" in words || this.#edit((draft) => draft.remove(draft.markIndex)),
    delete: () => this.keys.x(),
    z: (event) => find(event.shiftKey ? "#redo" : "#undo").click(),
    v: () => this.#annotator.root.classList.toggle("bare"),
  };

  repeatingKeys = {
    n: (event) => this.#editByKey((draft) => draft.step(event.shiftKey ? -1 : 1)),
    "[": () => this.#drawing.widen(1 / 1.3),
    "]": () => this.#drawing.widen(1.3),
    arrowleft: (event) => this.#nudge(-1, 0, event),
    arrowright: (event) => this.#nudge(1, 0, event),
    arrowup: (event) => this.#nudge(0, -1, event),
    arrowdown: (event) => this.#nudge(0, 1, event),
  };

  constructor(_, annotator) {
    this.#annotator = annotator;
    this.#stage = annotator.stage;
    this.#drawing = new Drawing(
      this.#stage,
      (change) => this.#edit(change),
      () => this.#redrawSoon(),
    );
    find("#undo").addEventListener("click", () => this.#edit((draft) => draft.undo()));
    find("#redo").addEventListener("click", () => this.#edit((draft) => draft.redo()));
  }

  get value() {
    return this.#draft.marks;
  }

  ask(isAsked) {
    this.#annotator.root.classList.toggle("with-marks", isAsked);
    if (!isAsked) this.#stage.draw([]);
  }

  show(marks) {
    this.#draft = new Draft(marks, this.#guide);
    this.#drawing.show(this.#draft);
    this.#render();
  }

  check(required) {
    const { marks, complete, blank, corners } = this.#draft;
    if (this.#drawing.isWaiting) throw new Error("The model is still drawing. Wait a moment.");
    if (corners.length) throw new Error("Finish the shape that you have begun, or undo it.");
    if (blank)
      throw new Error(
        `${this.#guide.nameOf(blank.instrument)} is not drawn. Draw it, or remove it.`,
      );
    if (required && !marks) throw new Error(`Choose ${words.indefinite}, or “No ${words.one}”.`);
    if (marks && !complete) throw new Error("Click every key point, or mark it as not visible.");
  }

  /** Draw the reference, and give a sentence for each mistake. */
  explain({ extra, missed, targets, marks }) {
    const name = (instrument) => this.#guide.nameOf(instrument);
    const label = ({ instrument, keypoint }) => this.#guide.numberOf(instrument, keypoint);
    const fault = ({ given }) => (given ? "is too far off" : "can be seen");
    const wrong = targets.filter(({ mistake }) => mistake && mistake !== "missed_instrument");
    const shapes = marks?.shapes ?? [];
    this.#stage.drawTargets([
      ...targets.map((target) => ({ ...target, label: label(target) })),
      ...shapes.map((each) => ({
        ...pathsOf(each),
        label: each.mistake ? name(each.instrument) : "",
      })),
    ]);
    return [
      ...extra.map((instrument) => `Marked, but not there: ${name(instrument)}.`),
      ...missed.map((instrument) => `There, but not marked: ${name(instrument)}.`),
      ...wrong.map((each) => `${name(each.instrument)}: point ${label(each)} ${fault(each)}.`),
      ...shapes
        .filter(({ mistake }) => mistake === "shape_off")
        .map(({ instrument }) => `${name(instrument)}: its edge is too far off.`),
    ];
  }

  get #held() {
    return this.#draft.pointAt(this.#draft.held);
  }

  /** While a shape is being drawn, no point or corner can be picked up by mistake. */
  get #isDrawing() {
    return this.#draft.shape === "mask" || (this.#draft.shape === "box" && !this.#draft.mark.box);
  }

  #edit(change) {
    if (this.#annotator.busy) return;
    showProblem(null);
    this.#annotator.strip.stopAt(0);
    this.#annotator.root.classList.remove("bare");
    change(this.#draft);
    this.#render();
    this.#annotator.keep();
  }

  /** Edit, then show the point that the keys have got to. */
  #editByKey(change) {
    this.#edit(change);
    if (this.#held) this.#stage.reveal(this.#held);
    this.#annotator.aim(this.#held);
  }

  #nudge(dx, dy, { shiftKey }) {
    if (!this.#held) return this.#annotator.pan(dx, dy);
    const [[x, y], px] = [this.#held, shiftKey ? 10 : 1];
    this.#editByKey((draft) => draft.nudge(this.#stage.inside([x + dx * px, y + dy * px])));
  }

  #render() {
    const draft = this.#draft;
    this.#guide.render(draft);
    find("#undo").disabled = !draft.canUndo;
    find("#redo").disabled = !draft.canRedo;
    this.#redraw();
  }

  /** A stroke moves far more often than the screen is drawn. */
  #redrawSoon() {
    cancelAnimationFrame(this.#redrawing);
    this.#redrawing = requestAnimationFrame(() => this.#redraw());
  }

  #redraw() {
    const draft = this.#draft;
    const shapes = (draft.marks ?? []).map((mark, markIndex) => ({
      ...((mark === draft.mark && this.#drawing.unfinished?.mask?.paths) || pathsOf(mark)),
      markIndex,
      label: mark === draft.mark ? "" : this.#guide.nameOf(mark.instrument),
      classes: `${mark.box ? "box" : "mask"} ${mark === draft.mark ? "chosen" : ""}`,
    }));
    const points = draft.spots.map((spot) => ({
      ...spot,
      xy: draft.pointAt(spot),
      label: this.#guide.numberOf(draft.marks[spot.markIndex].instrument, spot.keypoint),
      held: isSameSpot(spot, draft.held),
    }));
    this.#stage.draw(
      [...points.filter((point) => point.xy), ...handlesOf(draft)],
      shapes.filter((shape) => shape.edge),
    );
    this.#drawing.render();
  }
}
