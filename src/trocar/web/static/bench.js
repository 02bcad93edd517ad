// The annotation page: its parts, kept in step with a Draft that the browser remembers.

import { showProblem } from "./api.js";
import { Clip } from "./clip.js";
import { Display } from "./display.js";
import { find } from "./dom.js";
import { Draft, isSameSpot } from "./draft.js";
import { Gestures } from "./gestures.js";
import { Guide } from "./guide.js";
import { loadImage } from "./images.js";
import { listenToKeys } from "./keys.js";
import { Magnifier } from "./magnifier.js";
import { Stage } from "./stage.js";
import { Store } from "./store.js";

const PAN_PX = 60;
const SLOW_MS = 3000;

const answerIn = ({ marks, instruction }) => JSON.stringify([marks, instruction ?? ""]);

/** The frame's image. If it is long in coming, the page says so meanwhile. */
async function loadFrame({ url }) {
  const load = loadImage(url);
  const late = new Promise((resolve) => setTimeout(resolve, SLOW_MS));
  if (await Promise.race([load, late])) return load;
  showProblem("Waiting for the frame. This page keeps trying.");
  return load.finally(() => showProblem(null));
}

export class Bench {
  #awaited;
  #image;
  root = find("#bench");
  instruction = find("#instruction");
  drafts = new Store("draft");
  stage = new Stage();
  guide = new Guide((change) => this.#edit(change));
  #magnifier = new Magnifier(this.stage);
  #display = new Display(() => this.#magnifier.hide());
  #clip = new Clip(() => this.#magnifier.hide());

  /** Calls `onChange()` after each edit, and when a new frame is shown. */
  constructor(onChange) {
    this.onChange = onChange;
    this.#listenToPointers();
    this.#listenToControls();
    this.#listenToKeys();
  }

  /** While the page waits for something, nothing can be edited. */
  get busy() {
    return this.root.ariaBusy === "true";
  }

  set busy(waiting) {
    this.root.ariaBusy = waiting;
  }

  /** Whether what is on the page differs from the answer that came with the frame. */
  get changed() {
    return Boolean(this.frame) && answerIn(this.#answer) !== answerIn(this.frame);
  }

  /** Resolves once the image is there, so that nobody marks one frame while seeing another. */
  async show(frame) {
    this.#awaited = frame;
    const image = await this.whileBusy(loadFrame(frame));
    if (this.#awaited !== frame) return;
    const { marks, instruction } = this.unsaved(frame) ?? frame;
    this.frame = frame;
    this.#image = image;
    this.draft = new Draft(marks, this.guide.keypointsOf, Number(this.root.dataset.maxMarks));
    this.instruction.value = instruction ?? "";
    this.root.hidden = false;
    this.stage.show(frame);
    this.#clip.show(frame).catch((error) => showProblem(error.message));
    this.#render();
    this.onChange();
  }

  async whileBusy(promise) {
    this.busy = true;
    try {
      return await promise;
    } finally {
      this.busy = false;
    }
  }

  /** The draft that was left on a frame, unless the frame's answer has changed since. */
  unsaved(frame) {
    const kept = this.drafts.get(frame.url);
    return kept?.base === answerIn(frame) ? kept : null;
  }

  /** Make what is on the page the frame's answer, now that it has been handed on. */
  settle() {
    Object.assign(this.frame, structuredClone(this.#answer));
    this.#keep();
  }

  /** The marks as the server takes them. Throws while a key point is undecided. */
  marks() {
    if (this.draft.marks && !this.draft.complete) {
      throw new Error("Click every key point, or mark it as not visible.");
    }
    return this.draft.marks;
  }

  /** Like `marks`, but having no answer at all is refused too. */
  requiredMarks() {
    if (!this.draft.marks) throw new Error("Choose an instrument, or “No instrument”.");
    return this.marks();
  }

  get #answer() {
    return { marks: this.draft.marks, instruction: this.instruction.value };
  }

  #edit(change) {
    if (this.busy) return;
    showProblem(null);
    this.#clip.stopAt(0);
    this.root.classList.remove("bare");
    change(this.draft);
    this.#render();
    this.#keep();
  }

  #keep() {
    const { url } = this.frame;
    if (this.changed) this.drafts.set(url, { ...this.#answer, base: answerIn(this.frame) });
    else this.drafts.delete(url);
    this.onChange();
  }

  #render() {
    const { draft, guide } = this;
    guide.render(draft);
    find("#undo").disabled = !draft.canUndo;
    find("#redo").disabled = !draft.canRedo;
    const points = draft.spots.map((spot) => ({
      ...spot,
      xy: draft.pointAt(spot),
      label: guide.numberOf(draft.marks[spot.markIndex].instrument, spot.keypoint),
      held: isSameSpot(spot, draft.held),
    }));
    this.stage.draw(points.filter((point) => point.xy));
  }

  #aim(xy) {
    if (!xy || !this.#display.magnifying || this.#clip.away) this.#magnifier.hide();
    else this.#magnifier.show(this.#image, this.stage.inside(xy));
  }

  /** Edit, then show the point that the keys have got to. */
  #editByKey(change) {
    this.#edit(change);
    const xy = this.draft.pointAt(this.draft.held);
    if (xy) this.stage.reveal(xy);
    this.#aim(xy);
  }

  #nudge(dx, dy, { shiftKey }) {
    const [x, y] = this.draft.pointAt(this.draft.held) ?? [];
    if (x === undefined) return this.stage.panBy(dx * PAN_PX, dy * PAN_PX);
    const px = shiftKey ? 10 : 1;
    this.#editByKey((draft) => draft.nudge(this.stage.inside([x + dx * px, y + dy * px])));
  }

  #listenToPointers() {
    new Gestures(this.stage, {
      aim: (xy) => this.#aim(this.draft.keypoint ? xy : null),
      click: (xy, point) => {
        // Marks go on the frame itself, so a click on another moment only leads back to it.
        if (this.#clip.away) this.#clip.stopAt(0);
        else if (this.draft.keypoint) this.#edit((draft) => draft.place(xy));
        else if (point) this.#edit((draft) => draft.hold(point));
      },
      grab: (point) => {
        if (this.#clip.away || this.busy) return false;
        this.draft.remember();
        this.draft.hold(point);
        return true;
      },
      drag: (xy) => {
        this.#edit((draft) => draft.pointAt(draft.held) && draft.move(xy));
        this.#aim(xy);
      },
    });
  }

  #listenToControls() {
    const clicks = {
      undo: () => this.#edit((draft) => draft.undo()),
      redo: () => this.#edit((draft) => draft.redo()),
      "zoom-in": () => this.stage.zoomBy(2, this.draft.pointAt(this.draft.held) ?? undefined),
      "zoom-out": () => this.stage.zoomBy(0.5),
      fit: () => this.stage.fit(),
      help: () => find("#keys").showModal(),
    };
    for (const [id, click] of Object.entries(clicks)) {
      find(`#${id}`).addEventListener("click", click);
    }
    this.instruction.addEventListener("input", () => this.#keep());
  }

  #listenToKeys() {
    const sign = (event) => (event.shiftKey ? -1 : 1);
    const remove = () => this.#edit((draft) => draft.remove(draft.markIndex));
    const once = {
      h: () => this.#edit((draft) => draft.place(null)),
      p: () => this.#editByKey((draft) => draft.place(this.stage.inside(this.stage.centre))),
      x: remove,
      delete: remove,
      z: (event) => find(event.shiftKey ? "#redo" : "#undo").click(),
      v: () => this.root.classList.toggle("bare"),
      i: () => this.instruction.focus(),
      "=": () => find("#zoom-in").click(),
      " ": () => this.#clip.play(),
      escape: () => {
        this.instruction.blur();
        this.#clip.stopAt(0);
      },
    };
    listenToKeys(this.root, once, {
      n: (event) => this.#editByKey((draft) => draft.step(sign(event))),
      arrowleft: (event) => this.#nudge(-1, 0, event),
      arrowright: (event) => this.#nudge(1, 0, event),
      arrowup: (event) => this.#nudge(0, -1, event),
      arrowdown: (event) => this.#nudge(0, 1, event),
      a: () => this.stage.panBy(-PAN_PX, 0),
      d: () => this.stage.panBy(PAN_PX, 0),
      w: () => this.stage.panBy(0, -PAN_PX),
      s: () => this.stage.panBy(0, PAN_PX),
      l: (event) => this.#display.adjust("brightness", sign(event)),
      c: (event) => this.#display.adjust("contrast", sign(event)),
      ",": () => this.#clip.step(-1),
      ".": () => this.#clip.step(1),
    });
  }
}
