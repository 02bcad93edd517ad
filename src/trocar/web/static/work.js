// A worker's sitting: claim an assignment, hand each frame's answer to the outbox, finish.

import { action, callPatiently, showProblem } from "./api.js";
import { Bench } from "./bench.js";
import { find, showSaved } from "./dom.js";
import { preload } from "./images.js";
import { Outbox } from "./outbox.js";
import { Store } from "./store.js";

const bench = new Bench(reportSaving);
const outbox = new Outbox({ change: reportSaving, refusal: recover });
const sitting = new Store("sitting");
let assignment;

const money = (cents) => `${(cents / 100).toFixed(2)} ${find("#position").dataset.currency}`;
const position = () => assignment.frames.indexOf(bench.frame);

async function start() {
  if (sitting.get("finishing")) return finish(sitting.get("finishing"));
  assignment = await callPatiently("POST", "/api/assignments");
  const frames = assignment?.frames ?? [];
  const urls = frames.map((frame) => frame.url);
  if (outbox.answers.keys().some((url) => !urls.includes(url))) {
    showProblem("Some answers came too late: their frames had left your assignment.");
  }
  for (const store of [outbox.answers, bench.drafts]) store.keepOnly(urls);
  find("#no-work").hidden = Boolean(assignment);
  bench.root.hidden ||= !assignment;
  if (!assignment) return;
  if (frames.length === 0) return finish(assignment.url);
  for (const frame of frames) Object.assign(frame, outbox.answers.get(frame.url));
  outbox.flush();
  const writing = assignment.task === "instructions";
  bench.root.classList.toggle("writing", writing);
  find("#writing").hidden = !writing;
  const open = frames.findIndex((f) => !(f.marks || f.instruction) || bench.unsaved(f));
  await goTo(open < 0 ? frames.length - 1 : open);
  preload([...urls.slice(position()), ...urls]);
}

async function goTo(index) {
  const { frames, task, pays_cents } = assignment;
  await bench.show(frames[index]);
  const [at, next] = [position(), frames[position() + 1]];
  const title = task === "qualification" ? "Qualification" : `Assignment (${money(pays_cents)})`;
  find("#position").textContent = `${title}: frame ${at + 1} of ${frames.length}`;
  find("#back").disabled = at === 0;
  find("#save").textContent = next ? "Save and next" : "Save and finish";
  find("#about").hidden = !frames[at].about;
  find("#about").textContent = frames[at].about ?? "";
  if (task === "instructions") bench.instruction.focus();
  preload([next?.url, next?.clip_url]);
}

function answer() {
  if (assignment.task !== "instructions") return { marks: bench.requiredMarks() };
  if (!/\p{L}/u.test(bench.instruction.value)) throw new Error("Write a sentence first.");
  return { instruction: bench.instruction.value };
}

async function save() {
  outbox.put(bench.frame.url, answer());
  bench.settle();
  if (assignment.frames[position() + 1]) return goTo(position() + 1).catch(rejoinIfGone);
  await bench.whileBusy(outbox.flush());
  if (outbox.size === 0) await finish(assignment.url);
}

/** If the reply is lost and the page reloaded, this runs again, and no new work is claimed. */
async function finish(url) {
  sitting.set("finishing", url);
  await bench
    .whileBusy(callPatiently("POST", `${url}/finish`))
    .finally(() => sitting.delete("finishing"));
  location.replace(url.replace("/api/assignments", "/work"));
}

/** After a long break, frames that others have done meanwhile are no longer in the assignment. */
async function rejoinIfGone(error) {
  if (error.status !== 404) throw error;
  await start();
}

async function recover(url, error) {
  const index = assignment.frames.findIndex((frame) => frame.url === url);
  try {
    if (error.status === 422) await goTo(index);
    await rejoinIfGone(error);
  } catch ({ message }) {
    showProblem(`Frame ${index + 1} was not saved. ${message}`);
  }
}

function reportSaving() {
  const answers = (count) => (count === 1 ? "1 answer" : `${count} answers`);
  if (outbox.refused) {
    showSaved("trouble", `Not saved: the server refused ${answers(outbox.refused)}.`);
  } else if (outbox.stalled) {
    showSaved("trouble", `Not saved yet: ${answers(outbox.size)} kept here. Trying again…`);
  } else if (outbox.size) {
    showSaved("pending", "Saving…");
  } else if (bench.changed) {
    showSaved("pending", "This frame is kept here until you save it.");
  } else {
    showSaved("saved", "All your answers are saved.");
  }
}

const onClick = (selector, handler) => {
  const run = action(handler);
  find(selector).addEventListener("click", () => bench.busy || run());
};
onClick("#save", save);
onClick("#back", () => goTo(position() - 1));
addEventListener("beforeunload", (event) => outbox.size > outbox.refused && event.preventDefault());
action(start)();
