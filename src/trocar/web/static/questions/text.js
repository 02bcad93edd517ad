// The editor of a sentence. `editors.js` says what an editor is.

import { checkLength, countCharacters } from "../limit.js";

export default class TextEditor {
  #box;
  #count;
  keys = { i: () => this.focus() };

  constructor(node, annotator) {
    this.#box = node.querySelector("textarea");
    this.#box.addEventListener("input", () => annotator.keep());
    this.#count = countCharacters(this.#box);
  }

  get value() {
    return this.#box.value.trim() ? this.#box.value : null;
  }

  show(answer) {
    this.#box.value = answer ?? "";
    this.#count();
  }

  check(required) {
    checkLength(this.#box);
    if (!required || /\p{L}/u.test(this.#box.value)) return;
    this.focus();
    throw new Error("Write a sentence first.");
  }

  focus() {
    this.#box.focus();
  }
}
