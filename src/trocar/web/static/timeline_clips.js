// The clips of a timeline: marking one, and taking it back. The server cuts it meanwhile.

import { callPatiently, showProblem } from "./api.js";
import { showSaved } from "./dom.js";

const ASK_AGAIN_MS = 1500;

export class Clips {
  #url;
  #entries;
  #timer;

  constructor(url, entries) {
    this.#url = url;
    this.#entries = entries;
  }

  /** The frames `first` and `last` both belong to the clip. */
  async add(first, last) {
    const known = this.#entries.clips.map((clip) => clip.id);
    const adding = callPatiently("POST", this.#url, { first, last });
    this.#entries.remember(async () => {
      const id = await adding.catch(() => null);
      if (id && !known.includes(id)) await this.remove(id);
    });
    await this.#settle(adding, "The clip is in the study.");
  }

  remove(id) {
    const removing = callPatiently("DELETE", `/api/frames/${id}`);
    return this.#settle(removing, "The clip is out of the study again.");
  }

  /** Keep asking for as long as one is being cut. */
  follow() {
    clearTimeout(this.#timer);
    if (this.#entries.clips.some((clip) => clip.state === "being cut"))
      this.#timer = setTimeout(() => this.#entries.refresh(), ASK_AGAIN_MS);
  }

  async #settle(request, done) {
    try {
      await request;
      await this.#entries.refresh();
      showSaved("saved", done);
    } catch (error) {
      showProblem(error.message, error.url);
    }
  }
}
