// Answers on their way to the server. Each stays in the browser until the server has stored it.

import { answerStorage } from "./answer_storage.js";
import { call, insist } from "./api.js";
import { Store } from "./store.js";

export class Outbox {
  #refused = new Set();
  #sending = Promise.resolve();
  answers = new Store("outbox", answerStorage);
  stalled = false;

  /** Calls `on.change()` as it fills and empties, and `on.refusal(url, error)`. */
  constructor(on) {
    this.on = on;
  }

  get size() {
    return this.answers.keys().length;
  }

  get refused() {
    return this.answers.keys().filter((url) => this.#refused.has(url)).length;
  }

  put(url, answer) {
    this.answers.set(url, answer);
    this.#refused.delete(url);
    this.on.change();
    this.flush();
  }

  /** Send one answer at a time, so that none overtakes a correction of it. */
  flush() {
    this.#sending = this.#sending.then(async () => {
      for (let url = this.#next(); url; url = this.#next()) await this.#deliver(url);
    });
    return this.#sending;
  }

  #next() {
    return this.answers.keys().find((url) => !this.#refused.has(url));
  }

  /** A refused answer is kept too: it may be taken after a reload, as when consent is renewed. */
  async #deliver(url) {
    try {
      await insist(
        () => this.#send(url),
        () => this.#report(true),
      );
    } catch (error) {
      this.#refused.add(url);
      this.on.refusal(url, error);
    }
    this.#report(false);
  }

  async #send(url) {
    const answer = this.answers.get(url);
    if (!answer) return;
    const current = () => JSON.stringify(this.answers.get(url)) === JSON.stringify(answer);
    await call("PUT", url, answer);
    if (current()) this.answers.delete(url);
  }

  #report(stalled) {
    this.stalled = stalled;
    this.on.change();
  }
}
