// The editor of instruments and their key points. `editors.js` says what an editor is.

import { showProblem } from "../api.js";
import { find } from "../dom.js";
import { Draft, isSameSpot } from "./marks/draft.js";
import { Guide, words } from "./marks/guide.js";

export default class MarksEditor {
  #annotator;
  #stage;
  #draft;
  #guide = new Guide((change) => this.#edit(change));

  gestures = {
    aim: (xy) => this.#annotator.aim(this.#draft.keypoint ? xy : null),
    centre: () => this.#held ?? undefined,
    click: (xy, point) => {
      if (this.#draft.keypoint) this.#edit((draft) => draft.place(xy));
      else if (point) this.#edit((draft) => draft.hold(point));
    },
    grab: (point, byFinger) => {
      // A finger slides to take aim, and the last point is often within its reach.
      if (byFinger && this.#draft.keypoint) return false;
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
    h: () => this.#edit((draft) => draft.place(null)),
    p: () => this.#editByKey((draft) => draft.place(this.#stage.inside(this.#stage.centre))),
    x: () => this.#edit((draft) => draft.remove(draft.markIndex)),
    delete: () => this.keys.x(),
    z: (event) => find(event.shiftKey ? "#redo" : "#undo").click(),
    v: () => this.#annotator.root.classList.toggle("bare"),
  };

  repeatingKeys = {
    n: (event) => this.#editByKey((draft) => draft.step(event.shiftKey ? -1 : 1)),
    arrowleft: (event) => this.#nudge(-1, 0, event),
    arrowright: (event) => this.#nudge(1, 0, event),
    arrowup: (event) => this.#nudge(0, -1, event),
    arrowdown: (event) => this.#nudge(0, 1, event),
  };

  constructor(_, annotator) {
    this.#annotator = annotator;
    this.#stage = annotator.stage;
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
    this.#draft = new Draft(marks, this.#guide.keypointsOf, Number(find("#guide").dataset.maxMarks));
    this.#render();
  }

  check(required) {
    const { marks, complete } = this.#draft;
    if (required && !marks) throw new Error(`Choose ${words.indefinite}, or “No ${words.one}”.`);
    if (marks && !complete) throw new Error("Click every key point, or mark it as not visible.");
  }

  /** Draw the reference's points, and give a sentence for each mistake. */
  explain({ extra, missed, targets }) {
    const name = (instrument) => this.#guide.nameOf(instrument);
    const label = ({ instrument, keypoint }) => this.#guide.numberOf(instrument, keypoint);
    const fault = ({ given }) => (given ? "is too far off" : "can be seen");
    const wrong = targets.filter(({ mistake }) => mistake && mistake !== "missed_instrument");
    this.#stage.drawTargets(targets.map((target) => ({ ...target, label: label(target) })));
    return [
      ...extra.map((instrument) => `Marked, but not there: ${name(instrument)}.`),
      ...missed.map((instrument) => `There, but not marked: ${name(instrument)}.`),
      ...wrong.map((each) => `${name(each.instrument)}: point ${label(each)} ${fault(each)}.`),
    ];
  }

  get #held() {
    return this.#draft.pointAt(this.#draft.held);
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
    const points = draft.spots.map((spot) => ({
      ...spot,
      xy: draft.pointAt(spot),
      label: this.#guide.numberOf(draft.marks[spot.markIndex].instrument, spot.keypoint),
      held: isSameSpot(spot, draft.held),
    }));
    this.#stage.draw(points.filter((point) => point.xy));
  }
}
