// What the editors of choices, scales and comparisons share. `editors.js` says what an editor is.

import { showProblem } from "../api.js";

export class Field {
  constructor(node, annotator) {
    this.node = node;
    this.annotator = annotator;
    this.fieldset = node.querySelector("fieldset");
    node.querySelector(".clear").addEventListener("click", () => this.change(null));
  }

  get prompt() {
    return this.node.querySelector(".prompt").textContent;
  }

  get keyCommands() {
    return { backspace: () => this.change(null) };
  }

  /** Show this answer, and record it as the person's edit. */
  change(answer) {
    this.show(answer);
    this.edited();
  }

  edited() {
    showProblem(null);
    this.annotator.keep();
  }

  check(required) {
    if (!required || this.value !== null) return;
    this.focus();
    throw new Error(`Answer this first: ${this.prompt}`);
  }

  /** Focus the fieldset. An input inside it would keep Space and the arrow keys for itself. */
  focus() {
    this.fieldset.focus({ preventScroll: true });
    this.reveal();
  }

  /** Scroll the questions alone. `scrollIntoView` would move the page too, and the item with it. */
  reveal() {
    const list = this.node.closest("#questions");
    const [inner, outer] = [this.node, list].map((node) => node.getBoundingClientRect());
    const [over, under] = [outer.top - inner.top, inner.bottom - outer.bottom];
    if (over > 0) list.scrollTop -= over;
    else if (under > 0) list.scrollTop += Math.min(under, -over);
  }

  explain(feedback) {
    const told = feedback[this.node.dataset.question];
    if (!told || JSON.stringify(told.reference) === JSON.stringify(this.value)) return [];
    return [`${this.prompt} The expert said: ${told.words}.${told.passed ? " Close enough." : ""}`];
  }
}
