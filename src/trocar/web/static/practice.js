// Practice: mark a frame, see the reference, correct the marks or go on.

import { Annotator, isAnswered, typeOf } from "./annotator.js";
import { action, callPatiently } from "./api.js";
import { find, html } from "./dom.js";
import { preload } from "./images.js";
import { picturesOf } from "./media.js";
import "./steps.js";

const annotator = new Annotator(labelButton);
let frames;

const checked = () => isAnswered(annotator.frame) && !annotator.changed;

async function start() {
  frames = await callPatiently("GET", "/api/practice");
  await goTo(
    Math.max(
      0,
      frames.findIndex((frame) => annotator.unsaved(frame)),
    ),
  );
  preload(frames.flatMap(picturesOf));
}

async function goTo(index) {
  const frame = frames[index];
  if (frame) await annotator.show(frame);
  if (frame) annotator.editors.asked[0].focus?.();
  annotator.root.hidden = !frame;
  find("#practised").hidden = Boolean(frame);
  find("#feedback").hidden = true;
  find("#position").textContent = frame
    ? `Practice: ${typeOf(frame)} ${index + 1} of ${frames.length}`
    : "";
}

async function check() {
  const request = callPatiently("POST", annotator.frame.url, annotator.answers({ required: true }));
  const feedback = await annotator.whileBusy(request);
  const notes = annotator.editors.asked.flatMap((editor) => editor.explain?.(feedback) ?? []);
  annotator.settle();
  find("#feedback strong").textContent = feedback.passed ? "✓ That would pass." : "Not quite.";
  find("#feedback ul").replaceChildren(...notes.map((textContent) => html("li", { textContent })));
  find("#explanation").textContent = feedback.about ?? "";
  find("#rings").hidden = !find("#annotator.with-marks #targets > *");
  find("#feedback").classList.toggle("passed", feedback.passed);
  find("#feedback").hidden = false;
}

function labelButton() {
  find("#save").textContent = checked() ? "Next" : "Check my answer";
}

find("#save").addEventListener(
  "click",
  action(() => (checked() ? goTo(frames.indexOf(annotator.frame) + 1) : check())),
);
action(start)();
