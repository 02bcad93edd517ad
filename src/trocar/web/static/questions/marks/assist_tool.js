// A click or a box becomes a model's mask. `drawing.js` says what a tool is.

import { call } from "../../api.js";
import { find } from "../../dom.js";
import { draggedBox } from "./box_tool.js";
import { Mask } from "./mask.js";
import { boxBetween } from "./regions.js";

const MOST_CLICKS = 64;
const AGAIN_MS = 700;
const STATES = {
  preparing: "The model is getting this frame ready. The other tools work meanwhile.",
  busy: "The model is busy. Click again, or use the other tools.",
  missing: "Assistance is not available now. Use the polygon or the brush.",
};

export class AssistTool {
  takesAway = true;
  #turn = Promise.resolve();
  #waiting = 0;

  constructor(page) {
    this.page = page;
  }

  get isWaiting() {
    return this.#waiting > 0;
  }

  hint({ mark }) {
    return mark.mask
      ? "Click a part that is missing. To remove one, choose “Take away” or hold Shift."
      : "Click on it, or drag a box around it.";
  }

  /** Have the model look at a frame before the first click, and say while it can't. */
  async prepare() {
    const { draft } = this.page;
    while (draft === this.page.draft) {
      const { state } = await this.#ask({});
      if (draft === this.page.draft) say(STATES[state]);
      if (state === "ready") return;
      await pause(state === "missing" ? 5 * AGAIN_MS : AGAIN_MS);
    }
  }

  click(xy, away) {
    const side = away ? "outside" : "inside";
    this.#inTurn((prompt, mark) => {
      if (away && !mark.mask) return null;
      return { ...prompt, [side]: [...prompt[side], xy].slice(-MOST_CLICKS), adds: !away };
    });
  }

  stroke(from) {
    return draggedBox(this.page, from, (to) => {
      const box = boxBetween(this.page.stage.inside(from), to);
      if (box) this.#inTurn(() => ({ inside: [], outside: [], box }));
    });
  }

  sketch({ prompt }) {
    const dots = (side) => (prompt?.[side] ?? []).map((xy) => ({ xy, classes: side }));
    return { dots: [...dots("inside"), ...dots("outside")] };
  }

  /** Each click builds on the mask of the one before. One whose mark is gone by then is dropped. */
  #inTurn(extend) {
    const { draft } = this.page;
    const { mark } = draft;
    const stands = () => draft === this.page.draft && draft.marks?.includes(mark);
    this.#waiting++;
    this.#turn = this.#turn.then(async () => {
      const earlier = (mark === draft.mark && draft.prompt) || { inside: [], outside: [] };
      const prompt = stands() && extend(earlier, mark);
      if (prompt) await this.#follow(prompt, mark, stands);
      this.#waiting--;
    });
  }

  async #follow(prompt, mark, stands) {
    const { mask } = mark;
    let reply = await this.#ask({ ...prompt, mask });
    while (reply.state === "preparing" && stands()) {
      say(STATES.preparing);
      await pause(AGAIN_MS);
      if (stands()) reply = await this.#ask({ ...prompt, mask });
    }
    if (!stands() || mark.mask !== mask) return;
    say(STATES[reply.state]);
    if (reply.state !== "ready") return;
    const { width, height } = this.page.stage.frame;
    const found = Mask.fromJSON({ width, height, counts: reply.counts });
    if (found.isEmpty) say("The model found nothing there. Try a box, or another tool.");
    else this.page.setMask(found, mark, prompt);
  }

  #ask(prompt) {
    const [path] = this.page.stage.frame.url.split("?");
    return call("POST", `${path}/mask`, prompt).catch(() => ({ state: "missing" }));
  }
}

function say(text) {
  Object.assign(find("#assistance"), { textContent: text ?? "", hidden: !text });
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
