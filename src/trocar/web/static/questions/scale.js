// The editor of a rating: a list of steps, or a slider with a box for its number.

import { Field } from "./field.js";
import { Options } from "./options.js";

/** The box holds the answer. While it is empty there is none, wherever the handle rests. */
class Slider extends Field {
  #slider;
  #box;

  constructor(node, annotator) {
    super(node, annotator);
    this.#slider = node.querySelector("[type=range]");
    this.#box = node.querySelector("[type=number]");
    // A tap on the handle moves nothing, and is an answer all the same.
    for (const event of ["input", "pointerup"]) {
      this.#slider.addEventListener(event, () => this.change(this.#slider.valueAsNumber));
    }
    this.#box.addEventListener("input", () => {
      this.#moveHandle();
      this.edited();
    });
  }

  get value() {
    return this.#box.value === "" ? null : this.#box.valueAsNumber;
  }

  show(answer) {
    this.#box.value = answer ?? "";
    this.#moveHandle();
  }

  check(required) {
    const { min, max, validity } = this.#box;
    if (validity.valid) return super.check(required);
    this.focus();
    throw new Error(`Give a number from ${min} to ${max}: ${this.prompt}`);
  }

  /** The first digit goes into the box. Until then, Space still plays the clip. */
  get keyCommands() {
    const typing = [..."0123456789-"].map((key) => [key, () => this.#startTyping(key)]);
    return { ...super.keyCommands, ...Object.fromEntries(typing) };
  }

  #startTyping(key) {
    this.#box.focus();
    this.#box.select();
    document.execCommand("insertText", false, key);
  }

  #moveHandle() {
    this.#slider.value = this.value ?? this.#slider.defaultValue;
    this.fieldset.classList.toggle("untouched", this.value === null);
  }
}

export default function ScaleEditor(node, annotator) {
  return new (node.querySelector("[type=range]") ? Slider : Options)(node, annotator);
}
