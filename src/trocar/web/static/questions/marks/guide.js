// The instruments to choose from, and the guide to the chosen one's key points.

import { showProblem } from "../../api.js";
import { all, find, html } from "../../dom.js";
import { markIcon } from "../../symbols.js";

/** What the protocol calls an instrument: `one`, `many` and `indefinite`. */
export const words = find("#guide").dataset;

export class Guide {
  #sections = new Map(all("[data-guide]").map((section) => [section.dataset.guide, section]));
  #highlighted;
  keypointsOf = Object.fromEntries(
    [...this.#sections].map(([id, node]) => [id, all("li", node).map((li) => li.dataset.keypoint)]),
  );
  shapeOf = Object.fromEntries([...this.#sections].map(([id, node]) => [id, node.dataset.shape]));
  maxMarks = Number(find("#guide").dataset.maxMarks);

  /** `edit(change)` applies a change to the draft. */
  constructor(edit) {
    this.onClick = (node, change) => node.addEventListener("click", () => edit(change));
    for (const choice of all("[data-instrument]")) {
      this.onClick(choice, (draft) => {
        if (draft.choose(choice.dataset.instrument)) return;
        showProblem(`A frame can have at most ${draft.maxMarks} ${words.many}. Remove one first.`);
      });
    }
    this.onClick(find("#no-instrument"), (draft) => draft.chooseNothing());
    for (const row of all("li[data-keypoint]")) {
      const pick = (draft) => draft.select(draft.markIndex, row.dataset.keypoint);
      this.onClick(row.querySelector(".pick"), pick);
      this.onClick(row.querySelector(".hide"), (draft) => {
        pick(draft);
        draft.place(null);
      });
    }
  }

  nameOf(instrument) {
    return this.#sections.get(instrument).dataset.name;
  }

  numberOf(instrument, keypoint) {
    return this.keypointsOf[instrument].indexOf(keypoint) + 1;
  }

  render(draft) {
    const marks = draft.marks ?? [];
    for (const choice of all("[data-instrument]")) {
      choice.ariaPressed = marks.some((mark) => mark.instrument === choice.dataset.instrument);
    }
    find("#no-instrument").ariaPressed = draft.marks?.length === 0;
    find("#chosen").replaceChildren(...marks.map((_, index) => this.#chip(draft, index)));
    find("#hint").textContent = this.#hint(draft);
    for (const [id, section] of this.#sections) section.hidden = id !== draft.mark?.instrument;
    if (draft.mark) this.#renderKeypoints(draft);
  }

  #renderKeypoints({ mark, keypoint }) {
    const section = this.#sections.get(mark.instrument);
    for (const node of all("[data-keypoint]", section)) {
      const point = mark.points[node.dataset.keypoint];
      node.classList.toggle("next", node.dataset.keypoint === keypoint);
      node.classList.toggle("placed", Boolean(point));
      node.classList.toggle("unseen", point === null);
    }
    const row = section.querySelector("li.next");
    if (row && row !== this.#highlighted) scrollGuideTo(row);
    this.#highlighted = row;
  }

  #chip(draft, index) {
    const name = this.nameOf(draft.marks[index].instrument);
    const open = html("button", { type: "button", ariaPressed: index === draft.markIndex });
    const remove = html("button", { type: "button", ariaLabel: `Remove ${name}` });
    open.append(markIcon(index), name);
    remove.append("×");
    this.onClick(open, () => draft.select(index));
    this.onClick(remove, () => draft.remove(index));
    const chip = html("span");
    chip.append(open, remove);
    return chip;
  }

  #hint({ marks, mark, keypoint, complete, maxMarks }) {
    if (marks === null) return `Which ${words.one} do you see? Choose it from the list.`;
    if (keypoint) return `Click point ${this.numberOf(mark.instrument, keypoint)} on the frame.`;
    if (!complete) return `Another ${words.one} still has points to click.`;
    if (marks.length === 0) return `No ${words.one} in this frame.`;
    if (
      mark === marks.at(-1) &&
      this.shapeOf[mark.instrument] === "keypoints" &&
      this.keypointsOf[mark.instrument].length === 0
    ) {
      return `Done. Choosing another ${words.one} replaces this one, so add this one last.`;
    }
    return marks.length < maxMarks ? `Done. If there is another ${words.one}, choose it.` : "Done.";
  }
}

/** Scroll the guide alone. `scrollIntoView` would move the page too, and the frame with it. */
function scrollGuideTo(row) {
  const guide = find("#sheets");
  const [inner, outer] = [row, guide].map((node) => node.getBoundingClientRect());
  const [over, under] = [outer.top - inner.top, inner.bottom - outer.bottom];
  if (over > 0) guide.scrollTop -= over + 4;
  else if (under > 0) guide.scrollTop += under + 4;
}
