// The picture of a timeline: thumbnails, a lane for each kind of entry, and the same as a list.

import { all, clamp, find, html } from "./dom.js";

const THUMBNAIL_ASPECT = 4 / 3;
const WORDS = { excluded: "never shown", clip: "clip" };

export function clock(seconds, decimals = 0) {
  const rest = Math.floor((seconds % 60) * 10 ** decimals + 1e-6) / 10 ** decimals;
  return `${Math.floor(seconds / 60)}:${rest < 10 ? "0" : ""}${rest.toFixed(decimals)}`;
}

export function coversAFrame({ start_s, end_s }, frameTimes) {
  return frameTimes.some((time) => start_s <= time && time < end_s);
}

function remarksOn(entry, frameTimes) {
  const state = entry.approval !== "approved" && entry.approval;
  return [state, !coversAFrame(entry, frameTimes) && "no frame"].filter(Boolean).join(", ");
}

export class Track {
  #root = find("#track");
  #count = Number(find("#timeline").dataset.thumbnails);
  #colours = new Map(all("[data-colour]").map(({ dataset }) => [dataset.phase, dataset.colour]));
  #duration;
  #handlers;

  /** `handlers` has `seek(seconds)`, `edit(entry)` and `remove(entry)`. */
  constructor(duration, handlers) {
    this.#duration = duration;
    this.#handlers = handlers;
    this.#root.style.setProperty("--count", this.#count);
    new ResizeObserver(() => this.#drawStrip()).observe(this.#root);
    this.#listenToPointer();
  }

  showThumbnails(url) {
    this.#root.style.setProperty("--thumbnails", `url("${url}")`);
  }

  showTime(seconds) {
    find("#playhead").style.left = this.#percent(seconds);
  }

  draw(entries) {
    for (const kind of ["phase", "excluded", "instruction"]) {
      const own = entries.ofKind(kind);
      const ends = own.map((entry, at) => entry.end_s ?? own[at + 1]?.start_s ?? this.#duration);
      const bars = own.map((entry, at) => this.#bar(entry, ends[at]));
      find(`[data-lane=${kind}]`).replaceChildren(...bars);
    }
    const ticks = entries.frameTimes.map((start_s) => this.#bar({ start_s }, start_s));
    find("[data-lane=frames]").replaceChildren(...ticks);
    const clips = entries.clips.map((clip) => ({ ...clip, kind: "clip" }));
    find("[data-lane=clips]").replaceChildren(...clips.map((clip) => this.#bar(clip, clip.end_s)));
    const listed = [...entries.list, ...clips].sort((one, other) => one.start_s - other.start_s);
    const rows = listed.map((entry) => this.#row(entry, entries.frameTimes));
    find("#entries").replaceChildren(...rows);
  }

  #percent(seconds) {
    return `${(100 * seconds) / this.#duration}%`;
  }

  #bar({ kind, start_s, text }, end_s) {
    const bar = html("span", { textContent: text ?? "" });
    if (kind === "phase") bar.className = text ? (this.#colours.get(text) ?? "") : "gap";
    bar.style.left = this.#percent(start_s);
    bar.style.width = this.#percent(end_s - start_s);
    return bar;
  }

  #row(entry, frameTimes) {
    const words = WORDS[entry.kind] ?? entry.text ?? "no phase";
    const times = [entry.start_s, entry.end_s].filter((time) => time !== null);
    const when = times.map((time) => clock(time, 1)).join("–");
    const go = html("button", { type: "button", textContent: `${when} ${words}`, title: words });
    const remove = html("button", { type: "button", ariaLabel: `Remove ${when} ${words}` });
    remove.append("×");
    go.addEventListener("click", () => this.#handlers.seek(entry.start_s));
    // After the first click of a double click, another row is under the pointer.
    remove.addEventListener("click", ({ detail }) => detail > 1 || this.#handlers.remove(entry));
    const row = html("li", { className: entry.kind });
    row.append(go);
    if (entry.kind === "instruction") {
      const edit = html("button", { type: "button", ariaLabel: `Edit ${when} ${words}` });
      edit.append("Edit");
      edit.addEventListener("click", () => this.#handlers.edit(entry));
      row.append(html("small", { textContent: remarksOn(entry, frameTimes) }), edit);
    }
    if (entry.state === "ready") {
      const link = { href: `/staff/frames/${entry.id}`, target: "_blank", textContent: "Open" };
      row.append(html("a", link));
    } else if (entry.state) row.append(html("small", { textContent: entry.state }));
    row.append(remove);
    return row;
  }

  #showThumbnail(node, share) {
    const place = clamp(Math.floor(share * this.#count), 0, this.#count - 1);
    node.style.backgroundPositionX = `${(100 * place) / (this.#count - 1)}%`;
    return node;
  }

  #drawStrip() {
    const strip = find("#strip");
    const length = Math.round(strip.clientWidth / strip.clientHeight / THUMBNAIL_ASPECT) || 0;
    const tile = (_, at) => this.#showThumbnail(html("span"), (at + 0.5) / length);
    strip.replaceChildren(...Array.from({ length }, tile));
  }

  #listenToPointer() {
    const peek = find("#peek");
    const follow = (event) => {
      const box = this.#root.getBoundingClientRect();
      const share = clamp((event.clientX - box.left) / box.width, 0, 1);
      this.#showThumbnail(peek, share).textContent = clock(share * this.#duration);
      peek.style.setProperty("--at", `${100 * share}%`);
      peek.hidden = false;
      if (this.#root.hasPointerCapture(event.pointerId))
        this.#handlers.seek(share * this.#duration);
    };
    this.#root.addEventListener("pointerdown", (event) => {
      this.#root.setPointerCapture(event.pointerId);
      follow(event);
    });
    this.#root.addEventListener("pointermove", follow);
    this.#root.addEventListener("pointerleave", () => {
      peek.hidden = true;
    });
  }
}
