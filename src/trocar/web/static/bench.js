// The three blocks of the annotation page, kept in step with a Draft.

import { showProblem } from "./api.js";
import { Draft } from "./draft.js";
import { Stage } from "./stage.js";

const find = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function button(text, onClick) {
  const node = Object.assign(document.createElement("button"), { type: "button" });
  node.textContent = text;
  node.addEventListener("click", onClick);
  return node;
}

export class Bench {
  #guides = new Map(all("[data-guide]").map((guide) => [guide.dataset.guide, guide]));
  #keypointsOf = Object.fromEntries(
    [...this.#guides].map(([id, guide]) => [id, all("li", guide).map((li) => li.dataset.keypoint)]),
  );

  constructor() {
    this.root = find("#bench");
    this.instruction = find("#instruction");
    this.stage = new Stage(find("#stage"), {
      click: (xy) => this.#edit((draft) => draft.place(xy)),
      grab: () => this.draft.remember(),
      drag: ({ markIndex, keypoint }, xy) =>
        this.#edit((draft) => {
          draft.marks[markIndex].points[keypoint] = xy;
        }),
    });
    this.#listen();
  }

  async show(frame) {
    await this.stage.show(frame);
    this.draft = new Draft(frame.marks, this.#keypointsOf, Number(this.root.dataset.maxMarks));
    this.instruction.value = frame.instruction ?? "";
    this.root.hidden = false;
    this.#render();
  }

  /** The marks as the server takes them. Throws while a key point is undecided. */
  marks() {
    if (this.draft.marks && !this.draft.complete) {
      throw new Error("Click every key point, or mark it as not visible.");
    }
    return this.draft.marks;
  }

  #edit(change) {
    showProblem(null);
    change(this.draft);
    this.#render();
  }

  #listen() {
    const onClick = (node, change) => node.addEventListener("click", () => this.#edit(change));
    for (const choice of all("[data-instrument]")) {
      onClick(choice, (draft) => {
        if (draft.choose(choice.dataset.instrument)) return;
        showProblem(`A frame can have at most ${draft.maxMarks} instruments. Remove one first.`);
      });
    }
    for (const row of all("li[data-keypoint]")) {
      const pick = (draft) => draft.select(draft.markIndex, row.dataset.keypoint);
      onClick(row.querySelector(".pick"), pick);
      onClick(row.querySelector(".hide"), (draft) => {
        pick(draft);
        draft.place(null);
      });
    }
    onClick(find("#no-instrument"), (draft) => draft.chooseNothing());
    onClick(find("#undo"), (draft) => draft.undo());
    // A button that kept the focus after a click would take the next Enter for itself.
    this.root.addEventListener("pointerup", (event) => event.target.closest("button")?.blur());
    document.addEventListener("keydown", (event) => this.#onKey(event));
  }

  #onKey(event) {
    const key = event.key.toLowerCase();
    const typing = event.target === this.instruction && key !== "enter";
    const pressing = key === "enter" && event.target.matches("button, a");
    const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
    if (this.root.hidden || event.repeat || event.isComposing || typing || pressing || shortcut)
      return;
    const control = all("[data-key]").find((node) => node.dataset.key === key && node.offsetParent);
    if (control) control.click();
    else if (key === "h") this.#edit((draft) => draft.place(null));
    else if (key === "+" || key === "=") this.stage.zoomBy(2);
    else if (key === "-") this.stage.zoomBy(0.5);
    else return;
    event.preventDefault();
  }

  #render() {
    const marks = this.draft.marks ?? [];
    for (const choice of all("[data-instrument]")) {
      choice.ariaPressed = marks.some((mark) => mark.instrument === choice.dataset.instrument);
    }
    find("#no-instrument").ariaPressed = this.draft.marks?.length === 0;
    find("#chosen").replaceChildren(...marks.map((mark, index) => this.#chip(mark, index)));
    find("#hint").textContent = this.#hint();
    this.#renderGuide();
    this.stage.draw(marks.flatMap((mark, index) => this.#points(mark, index)));
  }

  #renderGuide() {
    const { mark, keypoint } = this.draft;
    for (const [id, guide] of this.#guides) guide.hidden = id !== mark?.instrument;
    if (!mark) return;
    for (const node of all("[data-keypoint]", this.#guides.get(mark.instrument))) {
      const point = mark.points[node.dataset.keypoint];
      node.classList.toggle("next", node.dataset.keypoint === keypoint);
      node.classList.toggle("placed", Boolean(point));
      node.classList.toggle("unseen", point === null);
    }
  }

  #chip(mark, index) {
    const { name } = this.#guides.get(mark.instrument).dataset;
    const open = button(name, () => this.#edit((draft) => draft.select(index)));
    const remove = button("×", () => this.#edit((draft) => draft.remove(index)));
    open.ariaPressed = index === this.draft.markIndex;
    remove.ariaLabel = `Remove ${name}`;
    const chip = Object.assign(document.createElement("span"), { className: `mark-${index % 2}` });
    chip.append(open, remove);
    return chip;
  }

  #points(mark, markIndex) {
    return this.#keypointsOf[mark.instrument]
      .map((keypoint, at) => ({ xy: mark.points[keypoint], label: at + 1, markIndex, keypoint }))
      .filter((point) => point.xy);
  }

  #hint() {
    const { marks, keypoint, complete, maxMarks } = this.draft;
    if (marks === null) return "Which instrument do you see? Choose it under the frame.";
    if (keypoint || !complete) return "Click the highlighted point on the frame.";
    if (marks.length === 0) return "No instrument in this frame.";
    return marks.length < maxMarks ? "Done. If there is another instrument, choose it." : "Done.";
  }
}
