// Practice: mark a frame, see the reference, correct the marks or go on.

import { action, callPatiently } from "./api.js";
import { Bench } from "./bench.js";
import { find, html } from "./dom.js";
import { preload } from "./images.js";
import "./steps.js";

const bench = new Bench(labelButton);
let frames;

const checked = () => bench.frame.marks && !bench.changed;

async function start() {
  frames = await callPatiently("GET", "/api/practice");
  find("#writing").hidden = true;
  await goTo(
    Math.max(
      0,
      frames.findIndex((frame) => bench.unsaved(frame)),
    ),
  );
  preload(frames.map((frame) => frame.url));
}

async function goTo(index) {
  const frame = frames[index];
  if (frame) await bench.show(frame);
  bench.root.hidden = !frame;
  find("#practised").hidden = Boolean(frame);
  find("#feedback").hidden = true;
  find("#position").textContent = frame ? `Practice: frame ${index + 1} of ${frames.length}` : "";
}

async function check() {
  const request = callPatiently("POST", bench.frame.url, { marks: bench.requiredMarks() });
  const feedback = await bench.whileBusy(request);
  const label = ({ instrument, keypoint }) => bench.guide.numberOf(instrument, keypoint);
  const targets = feedback.targets.map((target) => ({ ...target, label: label(target) }));
  const notes = explain({ ...feedback, targets });
  bench.settle();
  bench.stage.drawTargets(targets);
  find("#feedback strong").textContent = feedback.passed ? "✓ That would pass." : "Not quite.";
  find("#feedback ul").replaceChildren(...notes.map((textContent) => html("li", { textContent })));
  find("#feedback p").hidden = targets.length === 0;
  find("#feedback").classList.toggle("passed", feedback.passed);
  find("#feedback").hidden = false;
}

function explain({ extra, missed, targets }) {
  const name = (instrument) => bench.guide.nameOf(instrument);
  const fault = ({ given }) => (given ? "is too far off" : "can be seen");
  const wrong = targets.filter(({ mistake }) => mistake && mistake !== "missed_instrument");
  return [
    ...extra.map((instrument) => `Marked, but not there: ${name(instrument)}.`),
    ...missed.map((instrument) => `There, but not marked: ${name(instrument)}.`),
    ...wrong.map((target) => `${name(target.instrument)}: point ${target.label} ${fault(target)}.`),
  ];
}

function labelButton() {
  find("#save").textContent = checked() ? "Next" : "Check my answer";
}

find("#save").addEventListener(
  "click",
  action(() => (checked() ? goTo(frames.indexOf(bench.frame) + 1) : check())),
);
action(start)();
