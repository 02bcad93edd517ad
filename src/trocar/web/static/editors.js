// The editors of an item's questions: which of them are asked, and which one the keys go to.
//
// An editor is the default export of `questions/KIND.js`, made as `new Editor(node, annotator)`.
// It has `show(answer)`, `value` (null while blank) and `check(required)`, which throws what is
// still to do, and it calls `annotator.keep()` after each edit. It may have `ask(isAsked)`,
// `focus()`, `explain(feedback)` for practice, `keys`, `repeatingKeys` and `gestures`. With
// `keyCommands`, it gets those keys only while it has the focus or is the next to be answered.

import { all } from "./dom.js";

const nodes = all(".editor");
const kinds = await Promise.all(nodes.map((node) => import(`./questions/${node.dataset.kind}.js`)));

export class Editors {
  #all;
  #ofItem = [];

  constructor(annotator) {
    this.#all = new Map(
      nodes.map((node, at) => {
        const askedIf = Object.entries(JSON.parse(node.dataset.askedIf));
        return [
          node.dataset.question,
          { node, askedIf, editor: new kinds[at].default(node, annotator) },
        ];
      }),
    );
  }

  /** The editors that are on the page, in their order. */
  get asked() {
    return this.#shown.map(({ editor }) => editor);
  }

  /** By question. One that is not asked has null. */
  get values() {
    return Object.fromEntries(this.#ofItem.map((id) => [id, this.#all.get(id).editor.value]));
  }

  /** Whether a question that is answered needs the clip to be watched. */
  get needWatching() {
    return this.#shown.some(({ node, editor }) => "watch" in node.dataset && editor.value !== null);
  }

  /** Where points are marked, the digits are the instruments' until a question gets the focus. */
  get current() {
    const focused = this.#shown.find(({ node }) => node.contains(document.activeElement));
    if (focused || this.asked.some((editor) => editor.gestures)) return focused?.editor;
    return this.asked.find((editor) => editor.value === null) ?? this.asked.at(-1);
  }

  knows(questions) {
    return questions.every((id) => this.#all.has(id));
  }

  show(questions, answers) {
    this.#ofItem = questions;
    for (const [id, { node, editor }] of this.#all) {
      node.hidden = !questions.includes(id);
      editor.ask?.(!node.hidden);
    }
    for (const id of questions) this.#all.get(id).editor.show(answers[id] ?? null);
    this.followAnswers();
  }

  /** A question whose condition no longer holds goes, and its answer with it. */
  followAnswers() {
    for (const id of this.#ofItem) {
      const { node, editor, askedIf } = this.#all.get(id);
      node.hidden = !askedIf.every(([earlier, wanted]) =>
        [this.#all.get(earlier).editor.value].flat().some((given) => wanted.includes(given)),
      );
      if (node.hidden && editor.value !== null) editor.show(null);
    }
  }

  /** Give the focus to the editor after `from`, or with -1 before it, if there is one. */
  move(by, from = this.current) {
    const focusable = this.asked.filter((editor) => editor.focus);
    focusable[focusable.indexOf(from) + by]?.focus();
  }

  get #shown() {
    return this.#ofItem.map((id) => this.#all.get(id)).filter(({ node }) => !node.hidden);
  }
}
