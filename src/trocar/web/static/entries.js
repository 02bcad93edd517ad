// What is marked on a timeline. A change shows at once, and is sent until the server has it.
// An entry is {kind, start_s, end_s, text}, and is known by its value.

import { call, insist } from "./api.js";

const FIELDS = ["kind", "start_s", "end_s", "text"];
const isSame = (one, other) => FIELDS.every((field) => one[field] === other[field]);

function applied(entries, { add = [], remove = [] }) {
  const kept = entries.filter((entry) => ![...remove, ...add].some((e) => isSame(e, entry)));
  return [...kept, ...add].sort((one, other) => one.start_s - other.start_s);
}

export class Entries {
  #url;
  #listeners;
  #saved = { entries: [], frames_s: [], clips: [], missing: [] };
  #unsent = [];
  #past = [];
  #sending = Promise.resolve();
  list = [];
  stalled = false;

  /** `listeners` has `change()`, and `refusal(error)` for a change that the server won't take. */
  constructor(url, listeners) {
    this.#url = url;
    this.#listeners = listeners;
  }

  get frameTimes() {
    return this.#saved.frames_s;
  }

  get clips() {
    return this.#saved.clips;
  }

  /** The edition of the video that goes with them, which changes with what is excluded. */
  get edition() {
    return this.#saved.edition;
  }

  /** What the study lacks to admit workers. */
  get missing() {
    return this.#saved.missing;
  }

  get unsaved() {
    return this.#unsent.length;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  ofKind(kind) {
    return this.list.filter((entry) => entry.kind === kind);
  }

  /** The entry that covers this time. A phase lasts until the next. */
  at(kind, seconds) {
    const covers = (entry) => entry.start_s <= seconds && seconds < (entry.end_s ?? Infinity);
    return this.ofKind(kind).findLast(covers);
  }

  /** Start a phase here. If it is the phase on either side already, its start moves here. */
  startPhase(text, seconds) {
    const current = this.at("phase", seconds);
    const next = this.ofKind("phase").find((entry) => entry.start_s > seconds);
    const moved = [current, next].find((entry) => entry && text && entry.text === text);
    const replaced = current?.start_s === seconds ? current : undefined;
    const entry = { kind: "phase", start_s: seconds, end_s: null, text };
    this.change({ add: [entry], remove: [moved, replaced].filter(Boolean) });
  }

  change({ add = [], remove = [] }) {
    const isNew = (entry) => !this.list.some((known) => isSame(known, entry));
    const reverse = { add: remove, remove: add.filter(isNew) };
    const undo = () => this.#send(reverse);
    this.#past.push(undo);
    this.#send({ add, remove }, undo);
  }

  /** Put something else that was done on this page into the order in which things are undone. */
  remember(undo) {
    this.#past.push(undo);
    this.#show();
  }

  undo() {
    this.#past.pop()?.();
  }

  /** Fetch what others have marked, and the frames, once all before it is sent. */
  refresh() {
    return this.#send({});
  }

  #send(change, undo) {
    this.#unsent.push(change);
    this.#show();
    this.#sending = this.#sending.then(async () => {
      const stall = () => {
        this.stalled = true;
        this.#show();
      };
      try {
        this.#saved = await insist(() => call("PATCH", this.#url, change), stall);
      } catch (error) {
        this.#past = this.#past.filter((each) => each !== undo);
        this.#listeners.refusal(error);
      }
      this.stalled = false;
      this.#unsent.shift();
      this.#show();
    });
    return this.#sending;
  }

  #show() {
    this.list = this.#unsent.reduce(applied, this.#saved.entries);
    this.#listeners.change();
  }
}
