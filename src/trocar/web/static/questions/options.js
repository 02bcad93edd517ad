// A list of options, each with a digit. An input's `value` is its answer as JSON.

import { all } from "../dom.js";
import { Field } from "./field.js";

export class Options extends Field {
  #inputs;

  constructor(node, annotator) {
    super(node, annotator);
    this.#inputs = all("input", node);
    for (const input of this.#inputs) input.addEventListener("change", () => this.#chosen(input));
  }

  get value() {
    const checked = this.#inputs.filter((input) => input.checked);
    if (checked.length === 0) return null;
    const answers = checked.map((input) => JSON.parse(input.value));
    return standsAlone(checked[0]) ? answers[0] : answers;
  }

  get keyCommands() {
    const keyed = this.#inputs.flatMap((input) =>
      input.dataset.keys.split(" ").map((key) => [key, () => this.#press(input)]),
    );
    return { ...super.keyCommands, ...Object.fromEntries(keyed) };
  }

  show(answer) {
    const wanted = [answer, ...(Array.isArray(answer) ? answer : [])].map((a) => JSON.stringify(a));
    for (const input of this.#inputs) {
      input.checked = wanted.includes(JSON.stringify(JSON.parse(input.value)));
    }
  }

  #chosen(input) {
    for (const other of this.#inputs) {
      if (other !== input && (standsAlone(input) || standsAlone(other))) other.checked = false;
    }
    this.edited();
  }

  /** A key that gives the whole answer goes on to the next question. */
  #press(input) {
    input.checked = standsAlone(input) || !input.checked;
    this.#chosen(input);
    this.focus();
    if (standsAlone(input)) this.annotator.editors.move(1, this);
  }
}

/** It is a whole answer, as "None of these" is among boxes to tick. */
const standsAlone = (input) => input.type === "radio" || "alone" in input.dataset;
