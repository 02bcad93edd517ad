// A video that is addressed by frame. `index` is always the frame that the browser has painted.

import { clamp } from "./dom.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16];
const ROUNDING_S = 0.001;

export class Player {
  #video;
  #sought = null;
  index = 0;
  speeds = SPEEDS;

  /** Frame i shows from `edges[i]` up to `edges[i + 1]`. Calls `onChange()` for each one. */
  constructor(video, edges, onChange) {
    this.#video = video;
    this.edges = edges;
    const painted = (_, { mediaTime }) => {
      this.index = this.indexAt(mediaTime + ROUNDING_S);
      if (this.index === this.#sought || !video.paused) this.#sought = null;
      onChange();
      video.requestVideoFrameCallback(painted);
    };
    video.requestVideoFrameCallback(painted);
    video.addEventListener("ended", () => video.ended && (this.#sought ?? this.seek(this.last)));
    for (const event of ["play", "pause", "ratechange"]) video.addEventListener(event, onChange);
  }

  /** Another video is about to be loaded, with these frames. */
  reset(edges) {
    [this.edges, this.index, this.#sought] = [edges, 0, null];
  }

  get last() {
    return this.edges.length - 2;
  }

  get duration() {
    return this.edges.at(-1);
  }

  /** The frame that is painted, or the one that keys have already asked for. */
  get position() {
    return this.#sought ?? this.index;
  }

  get playing() {
    return !this.#video.paused;
  }

  get speed() {
    return this.#video.playbackRate;
  }

  indexAt(seconds) {
    let [low, high] = [0, this.last];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.edges[middle] <= seconds) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Aim at the middle of the frame, which no rounding can take for its neighbour. */
  seek(index) {
    const at = clamp(index, 0, this.last);
    this.#sought = at;
    this.#video.currentTime = (this.edges[at] + this.edges[at + 1]) / 2;
  }

  seekTime(seconds) {
    this.seek(this.indexAt(seconds + ROUNDING_S));
  }

  step(frames) {
    this.#video.pause();
    this.seek(this.position + frames);
  }

  /** The clock runs ahead of the picture, so pausing goes back to the frame that was seen. */
  pause() {
    this.step(0);
  }

  toggle() {
    if (this.playing) return this.pause();
    if (this.position === this.last) this.seek(0);
    this.#video.play().catch(() => {}); // A pause that comes before it starts rejects it.
  }

  changeSpeed(by) {
    const at = clamp(this.speeds.indexOf(this.speed) + by, 0, this.speeds.length - 1);
    this.#video.playbackRate = this.speeds[at];
  }
}
