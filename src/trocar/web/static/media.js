// A clip, or a pair of frames or clips, in the place of the stage.

import { ClipPlayer } from "./clip_player.js";
import { find, html } from "./dom.js";

const NAMES = ["Left", "Right"];

export const mediaOf = (item) => (Array.isArray(item?.media) ? item.media : []);

/** The addresses of the pictures that an item needs before it can be shown. */
export const picturesOf = (item) =>
  (mediaOf(item).length ? mediaOf(item) : [item]).map((m) => m?.url);

export class Media {
  #node = find("#media");
  #panes;
  #playing = [];

  /** Calls `onChange()` when a clip has been watched. */
  constructor(onChange) {
    this.#panes = NAMES.map((name, at) => {
      const [node, clip] = [html("figure"), html("div")];
      const [image, caption] = [html("img", { alt: `${name} frame` }), html("figcaption")];
      caption.textContent = `${at + 1}: ${name}`;
      node.append(caption, image, clip);
      this.#node.append(node);
      return { node, clip, image, player: new ClipPlayer(clip, onChange) };
    });
  }

  get watched() {
    return this.#playing.every((player) => player.watched);
  }

  get hasClips() {
    return this.#playing.length > 0;
  }

  /** Resolves once its clips can be played. */
  async show(item) {
    const media = mediaOf(item);
    this.#node.hidden = media.length === 0;
    this.#node.classList.toggle("pair", media.length > 1);
    this.#playing = [];
    const loads = this.#panes.map(({ node, clip, image, player }, at) => {
      const medium = media[at];
      node.hidden = !medium;
      clip.hidden = !medium?.video_url;
      image.hidden = !clip.hidden;
      if (medium && clip.hidden) image.src = medium.url;
      if (clip.hidden) return player.clear();
      this.#playing.push(player);
      return player.show(medium);
    });
    await Promise.all(loads);
  }

  /** The two of a pair play and stop together. */
  toggle() {
    const stop = this.#playing.some((player) => player.playing);
    for (const player of this.#playing) player[stop ? "pause" : "toggle"]();
  }

  step(frames) {
    for (const player of this.#playing) player.step(frames);
  }

  changeSpeed(direction) {
    for (const player of this.#playing) player.changeSpeed(direction);
  }
}
