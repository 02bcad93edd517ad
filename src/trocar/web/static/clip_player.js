// A clip with its controls. It binds no keys, since a page may have two.

import { call, insist, showProblem } from "./api.js";
import { Watching } from "./clip_watching.js";
import { html, svg } from "./dom.js";
import { loadImage } from "./images.js";
import { Player } from "./player.js";

const SPEEDS = [0.25, 0.5, 1, 1.5, 2];
const LOADING_TRIES = 3;
const ICONS = {
  play: "M4 2v12l10-6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
  back: "M3 3h2v10H3zM13 3v10L6 8z",
  on: "M11 3h2v10h-2zM3 3v10l7-5z",
  slower: "M3 7h10v2H3z",
  faster: "M3 7h4V3h2v4h4v2H9v4H7V9H3z",
};

export class ClipPlayer {
  #video = html("video", { muted: true, playsInline: true, disablePictureInPicture: true });
  #player = new Player(this.#video, [0, 1], () => this.#draw());
  #play = button("play", "Play or pause", () => this.toggle());
  #seek = html("input", { type: "range", min: 0, ariaLabel: "Position in the clip" });
  #played = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true });
  #clock = html("output", { className: "clip-clock", ariaLive: "off" });
  #speed = html("output", { className: "clip-speed", ariaLabel: "Speed" });
  #notice = html("p", { className: "clip-notice", textContent: "Loading the clip…" });
  #controls = html("fieldset", { className: "clip-controls" });
  #onChange;
  #enough;
  #watching = null;
  /** The clip that is wanted. A load that ends after another has been asked for is dropped. */
  #clip = null;

  /** Fills `container`, and calls `onChange()` when `watched` becomes true. */
  constructor(container, onChange = () => {}, enough = 0.9) {
    this.#onChange = onChange;
    this.#enough = enough;
    this.#player.speeds = SPEEDS;
    this.#build(container);
    this.#listen();
    this.clear();
  }

  /** Whether `enough` of it has been played. */
  get watched() {
    return this.watchedShare >= this.#enough;
  }

  get watchedShare() {
    return this.#watching?.share ?? 0;
  }

  get playing() {
    return this.#player.playing;
  }

  /** Resolves once it can be played, however long the connection is away. `url` is its poster. */
  async show({ url, video_url, frame_rate, duration_s }) {
    this.clear();
    const clip = { video_url };
    const frames = Math.round(duration_s * frame_rate);
    this.#clip = clip;
    this.#watching = new Watching(video_url, duration_s, frame_rate);
    this.#player.reset(Array.from({ length: frames + 1 }, (_, at) => at / frame_rate));
    this.#seek.max = frames - 1;
    this.#notice.hidden = false;
    this.#drawPlayed();
    await loadImage(url);
    if (this.#clip !== clip) return;
    this.#video.poster = url;
    await this.#load(clip, 0);
  }

  /** Stop, and let go of the clip and its connection. */
  clear() {
    this.#clip = this.#watching = null;
    this.#controls.disabled = this.#notice.hidden = true;
    for (const name of ["src", "poster"]) this.#video.removeAttribute(name);
    this.#video.load();
    this.#player.reset([0, 0]);
    this.#drawPlayed();
  }

  toggle() {
    if (this.#ready) this.#player.toggle();
  }

  pause() {
    if (this.#ready && this.playing) this.#player.pause();
  }

  step(frames) {
    if (this.#ready) this.#player.step(frames);
    this.#draw();
  }

  /** `direction` is 1 for faster and -1 for slower. The speed holds for the next clip too. */
  changeSpeed(direction) {
    this.#player.changeSpeed(Math.sign(direction));
    this.#video.defaultPlaybackRate = this.#player.speed;
  }

  get #ready() {
    return !this.#controls.disabled;
  }

  #build(container) {
    const screen = html("div", { className: "clip-screen" });
    const track = html("div", { className: "clip-track" });
    const root = html("div", { className: "clip-player" });
    screen.append(this.#video, this.#notice);
    track.append(this.#played, this.#seek);
    this.#controls.append(
      track,
      this.#play,
      button("back", "A frame back", () => this.step(-1)),
      button("on", "A frame on", () => this.step(1)),
      this.#clock,
      button("slower", "Slower", () => this.changeSpeed(-1)),
      this.#speed,
      button("faster", "Faster", () => this.changeSpeed(1)),
    );
    root.append(screen, this.#controls);
    container.replaceChildren(root);
  }

  #listen() {
    const video = this.#video;
    video.preload = "auto";
    video.addEventListener("click", () => this.toggle());
    video.addEventListener("contextmenu", (event) => event.preventDefault());
    video.addEventListener("error", () => this.#recover());
    for (const name of ["timeupdate", "pause"]) video.addEventListener(name, () => this.#count());
    this.#seek.addEventListener("input", () => {
      this.#player.seek(this.#seek.valueAsNumber);
      this.#draw();
    });
    // The page's keys would otherwise go to the slider from then on.
    this.#seek.addEventListener("pointerup", () => this.#seek.blur());
    // What plays in a hidden tab is not watched.
    document.addEventListener("visibilitychange", () => document.hidden && this.pause());
  }

  async #load(clip, index) {
    for (let tries = 0; tries < LOADING_TRIES; tries++) {
      await insist(() => this.#clip === clip && reach(clip.video_url));
      const loaded = this.#clip === clip && (await load(this.#video, clip.video_url));
      if (this.#clip !== clip) return;
      if (loaded) {
        this.#player.seek(index);
        this.#controls.disabled = false;
        this.#notice.hidden = true;
        return this.#draw();
      }
    }
    throw new Error("The clip could not be played. Your answers are safe: reload the page.");
  }

  /** The connection broke in the middle of the clip. */
  #recover() {
    if (!this.#ready) return;
    this.#count();
    this.#controls.disabled = true;
    this.#notice.hidden = false;
    this.#load(this.#clip, this.#player.position).catch((error) => showProblem(error.message));
  }

  #count() {
    const before = this.watched;
    this.#watching?.add(this.#video.played);
    this.#drawPlayed();
    if (this.watched && !before) this.#onChange();
  }

  #drawPlayed() {
    const bar = ([start, end]) => svg("rect", { x: start, width: end - start, height: 1 });
    this.#played.replaceChildren(...(this.#watching?.parts ?? []).map(bar));
    this.#draw();
  }

  #draw() {
    const { position, edges, duration, speed } = this.#player;
    this.#play.querySelector("path").setAttribute("d", ICONS[this.playing ? "pause" : "play"]);
    this.#seek.value = position;
    this.#clock.value = `${clock(edges[position], 2)} / ${clock(Math.round(duration), 0)}`;
    this.#seek.ariaValueText = this.#clock.value;
    this.#speed.value = `${speed}×`;
  }
}

/** A click leaves the focus where it was, so that Space and Enter keep their meaning. */
function button(icon, label, onClick) {
  const made = html("button", { type: "button", title: label, ariaLabel: label });
  made.append(svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[icon] })));
  made.addEventListener("mousedown", (event) => event.preventDefault());
  made.addEventListener("click", onClick);
  return made;
}

function clock(seconds, decimals) {
  const whole = Number(seconds.toFixed(decimals));
  const rest = (whole % 60).toFixed(decimals);
  return `${Math.floor(whole / 60)}:${whole % 60 < 10 ? "0" : ""}${rest}`;
}

/** A video can't tell a refusal from an outage, so one byte is asked for first. */
async function reach(url) {
  const oneByte = { headers: { Range: "bytes=0-0" }, cache: "no-store" };
  const response = await fetch(url, oneByte).catch(() => null);
  if (!response?.ok) await call("GET", url); // This fails too, and says why.
}

/** Resolves to whether it can be played. A phone loads no picture until it is told to play. */
function load(video, url) {
  const listening = new AbortController();
  const { signal } = listening;
  return new Promise((resolve) => {
    video.addEventListener("loadedmetadata", () => resolve(true), { signal });
    video.addEventListener("error", () => resolve(false), { signal });
    video.addEventListener("abort", () => video.src || resolve(false), { signal });
    video.src = url;
  }).finally(() => listening.abort());
}
