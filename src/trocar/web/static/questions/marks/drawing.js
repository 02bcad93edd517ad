// The tools for boxes and masks, and which of them is selected.
//
// A tool is made with this object. It has `hint(draft)`, `click(xy, away)` and `sketch(draft, aimed)`,
// and may have `stroke(xy, away)`, as `gestures.js` describes. `away` means to take from the mask.

import { all, find } from "../../dom.js";
import { AssistTool } from "./assist_tool.js";
import { BoxTool } from "./box_tool.js";
import { Mask } from "./mask.js";
import { BrushTool, PolygonTool } from "./mask_tools.js";
import { maskOf } from "./regions.js";

export class Drawing {
  #buttons = all("[data-tool]");
  #chosen = this.#buttons[0].dataset.tool;
  #box = new BoxTool(this);
  #tools = {
    assist: new AssistTool(this),
    polygon: new PolygonTool(this),
    brush: new BrushTool(this, false),
    eraser: new BrushTool(this, true),
  };
  #aimed = null;
  #cuts = false;
  /** What a stroke has made so far: a `mask` or a `line`. */
  unfinished = null;

  /** `edit(change)` applies a change to the draft, and `redraw()` only shows it. */
  constructor(stage, edit, redraw) {
    Object.assign(this, { stage, edit, redraw });
    for (const button of this.#buttons) {
      button.addEventListener("click", () => this.#choose(button.dataset.tool));
    }
    find("#cut").addEventListener("click", () => this.toggleCutting());
    find("#close").addEventListener("click", () => this.close());
  }

  /** The tool for the chosen mark, if that is a box or a mask. */
  get tool() {
    return { box: this.#box, mask: this.#tools[this.#chosen] }[this.draft.shape];
  }

  get mask() {
    return this.draft.mark.mask ? maskOf(this.draft.mark.mask) : new Mask(this.stage.frame);
  }

  get widthPx() {
    return find("#width").valueAsNumber;
  }

  get isWaiting() {
    return this.#tools.assist.isWaiting;
  }

  show(draft) {
    this.draft = draft;
    this.unfinished = null;
    this.#cuts = false;
    if (find("[data-tool=assist]") && find("[data-shape=mask]")) this.#tools.assist.prepare();
  }

  /** `prompt` has the clicks that it came from, if a model made it. */
  setMask(mask, mark = this.draft.mark, prompt = null) {
    this.edit((draft) => draft.setMask(mark, mask.isEmpty ? null : mask.toJSON(), prompt));
  }

  preview(unfinished) {
    this.unfinished = unfinished;
    this.redraw();
  }

  aim(xy) {
    this.#aimed = xy;
    this.#sketch();
  }

  click(xy, event) {
    this.tool.click(xy, this.#isAway(event));
  }

  stroke(xy, event) {
    return this.tool?.stroke?.(xy, this.#isAway(event));
  }

  close() {
    this.tool?.close?.(this.#cuts);
  }

  nextTool(by) {
    const at = this.#buttons.findIndex((button) => button.dataset.tool === this.#chosen);
    this.#choose(this.#buttons.at((at + by) % this.#buttons.length).dataset.tool);
  }

  toggleCutting() {
    this.#cuts = !this.#cuts;
    this.render();
  }

  widen(factor) {
    const round = factor > 1 ? Math.ceil : Math.floor;
    find("#width").value = round(this.widthPx * factor);
    this.#sketch();
  }

  render() {
    const { tool, draft } = this;
    if (!draft.mark?.mask) this.#cuts = false;
    find("#drawing").hidden = draft.shape !== "mask";
    for (const button of this.#buttons) button.ariaPressed = button.dataset.tool === this.#chosen;
    Object.assign(find("#cut"), { hidden: !tool?.takesAway, ariaPressed: this.#cuts });
    find("#cut").disabled = !draft.mark?.mask;
    Object.assign(find("#close"), { hidden: !tool?.close, disabled: draft.corners.length < 3 });
    find("#width").parentNode.hidden = !tool?.hasWidth;
    if (tool) find("#hint").textContent = tool.hint(draft);
    this.#sketch();
  }

  /** A polygon that is under way is closed first, so that its clicks are not lost. */
  #choose(name) {
    this.close();
    this.#chosen = name;
    this.edit((draft) => draft.select(draft.markIndex));
  }

  #isAway(event) {
    return Boolean(event?.shiftKey || (this.#cuts && this.tool.takesAway));
  }

  #sketch() {
    const own = this.tool?.sketch(this.draft, this.#aimed) ?? {};
    this.stage.sketch(this.unfinished?.line === undefined ? own : this.unfinished);
  }
}
