// The annotation page: an item, and an editor for each question that is asked of it.

import { answerStorage } from "./answer_storage.js";
import { showProblem } from "./api.js";
import { ContextStrip } from "./context_strip.js";
import { Display } from "./display.js";
import { find } from "./dom.js";
import { Editors } from "./editors.js";
import { Gestures } from "./gestures.js";
import { loadImage } from "./images.js";
import { listenToKeys } from "./keys.js";
import { Magnifier } from "./magnifier.js";
import { Media, mediaOf, picturesOf } from "./media.js";
import { Stage } from "./stage.js";
import { Store } from "./store.js";

const PAN_PX = 60;
const SLOW_MS = 3000;

const answersIn = (frame, source = frame) =>
  JSON.stringify(frame.questions.map((question) => source[question] ?? null));

/** An item's answers are saved together, so one answer means that all are there. */
export const isAnswered = (frame) => frame.questions.some((id) => (frame[id] ?? null) !== null);

/** The word for the item on the page. */
export const typeOf = (frame) => ["frame", "clip", "pair"][mediaOf(frame).length];

/** The item's images. If they take long to load, the page says so meanwhile. */
async function loadPictures(frame) {
  const load = Promise.all(picturesOf(frame).map(loadImage));
  const late = new Promise((resolve) => setTimeout(resolve, SLOW_MS));
  if (await Promise.race([load, late])) return load;
  showProblem(`Waiting for the ${typeOf(frame)}. This page keeps trying.`);
  return load.finally(() => showProblem(null));
}

export class Annotator {
  #awaited;
  #image;
  #keys = { once: {}, repeating: {} };
  root = find("#annotator");
  drafts = new Store("draft", answerStorage);
  stage = new Stage();
  #magnifier = new Magnifier(this.stage);
  #display = new Display(() => this.#magnifier.hide());
  strip = new ContextStrip(() => this.#magnifier.hide());
  #media = new Media(() => showProblem(null));

  /** Calls `onChange()` after each edit, and when a new frame is shown. */
  constructor(onChange) {
    this.onChange = onChange;
    this.editors = new Editors(this);
    this.#listenToPointers();
    this.#listenToControls();
    const focused = () => (this.busy ? {} : this.editors.current?.keyCommands);
    listenToKeys(this.root, this.#keys.once, this.#keys.repeating, focused);
  }

  /** While the page waits for something, nothing can be edited. */
  get busy() {
    return this.root.ariaBusy === "true";
  }

  set busy(waiting) {
    this.root.ariaBusy = waiting;
  }

  /** Whether what is on the page differs from the answers that came with the frame. */
  get changed() {
    return Boolean(this.frame) && answersIn(this.frame, this.#values) !== answersIn(this.frame);
  }

  /** Resolves once the image is there, so that nobody marks one frame while seeing another. */
  async show(frame) {
    // The protocol has gained a question since this page was made.
    if (!this.editors.knows(frame.questions)) {
      return this.whileBusy(new Promise(() => location.reload()));
    }
    this.#awaited = frame;
    const [image] = await this.whileBusy(loadPictures(frame));
    if (this.#awaited !== frame) return;
    const proposed = !isAnswered(frame) && frame["proposed-answers"];
    const answers = this.unsaved(frame) ?? (proposed || frame);
    find("#proposed").hidden = !proposed;
    this.frame = frame;
    this.#image = image;
    this.root.hidden = false;
    this.root.dataset.type = typeOf(frame);
    if (typeOf(frame) === "frame") this.stage.show(frame);
    for (const part of [this.strip, this.#media]) {
      part.show(frame).catch((error) => showProblem(error.message));
    }
    this.editors.show(frame.questions, answers);
    find("#questions").scrollTop = 0;
    this.#bindKeys();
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

  /** The draft that was left on a frame, unless the frame's answers have changed since. */
  unsaved(frame) {
    const kept = this.drafts.get(frame.url);
    return kept?.base === answersIn(frame) ? kept.answers : null;
  }

  /** The answers by question, as the server takes them. Throws what is still to do. */
  answers({ required, watched = false }) {
    for (const editor of this.editors.asked) editor.check(required);
    const isNew = !isAnswered(this.frame);
    if (watched && isNew && this.editors.needWatching && !this.#media.watched) {
      throw new Error("Watch the whole clip before you go on. You may speed it up.");
    }
    return this.#values;
  }

  /** Make what is on the page the frame's answers, now that they have been handed on. */
  settle() {
    Object.assign(this.frame, structuredClone(this.#values));
    this.keep();
  }

  /** Have the browser remember what is on the page. */
  keep() {
    const { url } = this.frame;
    this.editors.followAnswers();
    if (this.changed) this.drafts.set(url, { answers: this.#values, base: answersIn(this.frame) });
    else this.drafts.delete(url);
    this.onChange();
  }

  /** Magnify this place of the frame, or with null none. */
  aim(xy) {
    if (!xy || !this.#display.magnifying || this.strip.away) this.#magnifier.hide();
    else this.#magnifier.show(this.#image, this.stage.inside(xy));
  }

  pan(dx, dy) {
    if (typeOf(this.frame) === "frame") this.stage.panBy(dx * PAN_PX, dy * PAN_PX);
  }

  get #values() {
    return this.editors.values;
  }

  /** The pointer handlers of the editor that draws on the frame, if one does. */
  get #gestures() {
    return this.editors.asked.find((editor) => editor.gestures)?.gestures;
  }

  #listenToPointers() {
    new Gestures(this.stage, {
      aim: (xy) => this.#gestures?.aim(xy),
      // Answers are about the frame itself, so a click on another moment only leads back to it.
      click: (...what) => (this.strip.away ? this.strip.stopAt(0) : this.#gestures?.click(...what)),
      doubleClick: () => this.#gestures?.doubleClick(),
      stroke: (xy, event) => !this.strip.away && !this.busy && this.#gestures?.stroke(xy, event),
      grab: (...what) => !this.strip.away && !this.busy && this.#gestures?.grab(...what),
      drag: (xy) => this.#gestures?.drag(xy),
    });
  }

  #listenToControls() {
    const clicks = {
      "zoom-in": () => this.stage.zoomBy(2, this.#gestures?.centre()),
      "zoom-out": () => this.stage.zoomBy(0.5),
      fit: () => this.stage.fit(),
      help: () => find("#keys").showModal(),
    };
    for (const [id, click] of Object.entries(clicks)) {
      find(`#${id}`).addEventListener("click", click);
    }
  }

  /** Bind the page's keys and the editors'. An editor overrides the page and any later editor. */
  #bindKeys() {
    const sign = (event) => (event.shiftKey ? -1 : 1);
    const editors = this.editors.asked.reverse();
    const video = this.#media.hasClips ? this.#media : this.strip;
    const once = {
      "=": () => typeOf(this.frame) === "frame" && find("#zoom-in").click(),
      " ": () => (this.#media.hasClips ? this.#media.toggle() : this.strip.play()),
      "[": () => this.#media.changeSpeed(-1),
      "]": () => this.#media.changeSpeed(1),
      escape: () => {
        document.activeElement.blur();
        this.strip.stopAt(0);
      },
    };
    const repeating = {
      a: () => this.pan(-1, 0),
      d: () => this.pan(1, 0),
      w: () => this.pan(0, -1),
      s: () => this.pan(0, 1),
      l: (event) => this.#display.adjust("brightness", sign(event)),
      c: (event) => this.#display.adjust("contrast", sign(event)),
      ",": () => video.step(-1),
      ".": () => video.step(1),
      arrowup: () => this.editors.move(-1),
      arrowdown: () => this.editors.move(1),
    };
    for (const bound of Object.values(this.#keys)) for (const key in bound) delete bound[key];
    Object.assign(this.#keys.once, once, ...editors.map((editor) => editor.keys));
    Object.assign(this.#keys.repeating, repeating, ...editors.map((each) => each.repeatingKeys));
  }
}
