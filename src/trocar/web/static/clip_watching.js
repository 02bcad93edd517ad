// How much of a clip has been played. It outlasts a reload, and seeking adds nothing to it.

import { Store } from "./store.js";

const KEPT_MS = 24 * 3600 * 1000;

const store = new Store("watched");

export class Watching {
  #url;
  #duration;
  #rate;
  #stretches;

  constructor(url, duration, rate) {
    store.keepOnly(store.keys().filter((key) => Date.now() - store.get(key).at < KEPT_MS));
    this.#url = url;
    this.#duration = duration;
    this.#rate = rate;
    this.#stretches = store.get(url)?.stretches ?? [];
  }

  /** As `[start, end]` in shares of the clip. */
  get parts() {
    return this.#stretches.map((stretch) => stretch.map((time) => time / this.#duration));
  }

  get share() {
    return Math.min(
      this.parts.reduce((sum, [start, end]) => sum + end - start, 0),
      1,
    );
  }

  /** `played` is the video's own record, which begins anew each time that it is loaded. */
  add(played) {
    if (!played.length) return;
    // Playing starts in the middle of a frame, where a seek leaves it.
    const start = (at) => Math.floor(played.start(at) * this.#rate) / this.#rate;
    const fresh = Array.from(played, (_, at) => [start(at), played.end(at)]);
    this.#stretches = merged([...this.#stretches, ...fresh]);
    store.set(this.#url, { at: Date.now(), stretches: this.#stretches });
  }
}

function merged(stretches) {
  const apart = [];
  for (const [start, end] of stretches.sort(([one], [other]) => one - other)) {
    const last = apart.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else apart.push([start, end]);
  }
  return apart;
}
