// A worker's sitting: claim an assignment, save each frame's answer, finish.

import { action, call } from "./api.js";
import { Bench } from "./bench.js";

const find = (selector) => document.querySelector(selector);
const money = (cents) => `${(cents / 100).toFixed(2)} ${find("#pause").dataset.currency}`;

const bench = new Bench();
let assignment;
let at;

async function start() {
  assignment = await call("POST", "/api/assignments");
  if (!assignment) {
    return pause("There is no work right now", "Thank you. More may come up later.", "Look again");
  }
  const writing = assignment.task === "instructions";
  bench.root.classList.toggle("writing", writing);
  find("#writing").hidden = !writing;
  const unanswered = assignment.frames.findIndex((frame) => !frame.marks && !frame.instruction);
  await goTo(unanswered < 0 ? assignment.frames.length - 1 : unanswered);
}

async function goTo(index) {
  const { frames, task, pays_cents } = assignment;
  await bench.show(frames[index]);
  at = index;
  const title = task === "qualification" ? "Qualification" : `Assignment (${money(pays_cents)})`;
  find("#position").textContent = `${title}: frame ${at + 1} of ${frames.length}`;
  find("#back").disabled = at === 0;
  find("#save").textContent = frames[at + 1] ? "Save and next" : "Save and finish";
  if (task === "instructions") bench.instruction.focus();
  if (frames[at + 1]) new Image().src = frames[at + 1].url;
}

function answer() {
  if (assignment.task === "instructions") return { instruction: bench.instruction.value };
  const marks = bench.marks();
  if (!marks) throw new Error("Choose an instrument, or “No instrument”.");
  return { marks };
}

async function save() {
  const [frame, given] = [assignment.frames[at], answer()];
  await call("PUT", frame.url, given);
  Object.assign(frame, given);
  await (assignment.frames[at + 1] ? goTo(at + 1) : finish());
}

async function finish() {
  const { passed, earned_cents } = await call("POST", `${assignment.url}/finish`);
  const { step, attempts_left } = await call("GET", "/api/progress");
  if (step === "failed" || step === "revoked") {
    location.reload();
  } else if (assignment.task !== "qualification") {
    pause("Assignment finished", `You earned ${money(earned_cents)}.`, "Take another");
  } else if (passed) {
    pause("You are qualified", "Assignments are paid from here on.", "Take an assignment");
  } else {
    const advice = `Look at the training again before you go on. Attempts left: ${attempts_left}.`;
    pause("Not quite", `An instrument was wrong, or a point too far off. ${advice}`, "Try again");
  }
}

function pause(heading, text, onward) {
  bench.root.hidden = true;
  find("#position").textContent = "";
  find("#pause h1").textContent = heading;
  find("#pause p").textContent = text;
  find("#pause a").textContent = onward;
  find("#pause").hidden = false;
}

find("#save").addEventListener("click", action(save));
find("#back").addEventListener(
  "click",
  action(() => goTo(at - 1)),
);
action(start)();
