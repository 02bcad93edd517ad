// A worker's sitting: claim an assignment, hand each frame's answer to the outbox, finish.

import { Annotator, isAnswered, typeOf } from "./annotator.js";
import { answerStorage } from "./answer_storage.js";
import { action, callPatiently, showProblem } from "./api.js";
import { find, showSaved } from "./dom.js";
import { preload } from "./images.js";
import { picturesOf } from "./media.js";
import { Outbox } from "./outbox.js";
import { forgetAll, Store } from "./store.js";

const annotator = new Annotator(reportSaving);
const outbox = new Outbox({ change: reportSaving, refusal: recover });
const sitting = new Store("sitting");
let assignment;
let stopped = false;

const position = () => assignment.frames.indexOf(annotator.frame);

async function start() {
  if (sitting.get("finishing")) return finish(sitting.get("finishing"));
  assignment = await callPatiently("POST", "/api/assignments");
  const frames = assignment?.frames ?? [];
  const urls = frames.map((frame) => frame.url);
  if (outbox.answers.keys().some((url) => !urls.includes(url))) {
    showProblem("Some answers came too late: their frames had left your assignment.");
  }
  for (const store of [outbox.answers, annotator.drafts]) store.keepOnly(urls);
  find("#no-work").hidden = Boolean(assignment);
  annotator.root.hidden ||= !assignment;
  if (!assignment) return;
  if (frames.length === 0) return finish(assignment.url);
  for (const frame of frames) Object.assign(frame, outbox.answers.get(frame.url));
  outbox.flush();
  const open = frames.findIndex((f) => !isAnswered(f) || annotator.unsaved(f));
  await goTo(open < 0 ? frames.length - 1 : open);
  preload([...frames.slice(position()), ...frames].flatMap(picturesOf));
}

async function goTo(index) {
  const { frames, task, pays, pays_cents } = assignment;
  await annotator.show(frames[index]);
  annotator.root.hidden = stopped;
  const [at, next] = [position(), frames[position() + 1]];
  const work = pays_cents ? `Assignment (${pays})` : "Assignment";
  const title = task === "qualification" ? "Qualification" : work;
  find("#position").textContent = `${title}: ${typeOf(frames[at])} ${at + 1} of ${frames.length}`;
  find("#back").disabled = at === 0;
  find("#save").textContent = next ? "Save and next" : "Save and finish";
  find("#about").hidden = !frames[at].about;
  find("#about").textContent = frames[at].about ?? "";
  annotator.editors.asked[0].focus?.();
  preload([...picturesOf(next), next?.clip_url]);
}

async function save() {
  outbox.put(annotator.frame.url, annotator.answers({ required: true, watched: true }));
  annotator.settle();
  if (assignment.frames[position() + 1]) return goTo(position() + 1).catch(rejoinIfGone);
  await annotator.whileBusy(outbox.flush());
  if (outbox.size === 0 && !stopped) await finish(assignment.url).catch(rejoinIfGone);
}

/** If the reply is lost and the page reloaded, this runs again, and no new work is claimed. */
async function finish(url) {
  sitting.set("finishing", url);
  await annotator
    .whileBusy(callPatiently("POST", `${url}/finish`))
    .finally(() => sitting.delete("finishing"));
  location.replace(url.replace("/api/assignments", "/work"));
}

/** After a long break, frames that others have done meanwhile are no longer in the assignment. */
async function rejoinIfGone(error) {
  if (error.status === 403) return stop(error);
  if (error.status !== 404) throw error;
  await start();
}

/** The sitting is over, so whatever was done on this page from here on would be lost. */
function stop({ message, forget }) {
  stopped = true;
  annotator.root.hidden = true;
  find("#why").textContent = message;
  find("#stopped").hidden = false;
  if (forget) forgetAll(answerStorage);
}

async function recover(url, error) {
  if (error.status === 403) return stop(error);
  const index = assignment.frames.findIndex((frame) => frame.url === url);
  try {
    if ([413, 422].includes(error.status)) await goTo(index);
    await rejoinIfGone(error);
  } catch ({ message }) {
    const type = typeOf(assignment.frames[index]).replace(/./, (first) => first.toUpperCase());
    showProblem(`${type} ${index + 1} was not saved. ${message}`);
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
  } else if (annotator.changed) {
    showSaved("pending", `This ${typeOf(annotator.frame)} is kept here until you save it.`);
  } else {
    showSaved("saved", "All your answers are saved.");
  }
}

const onClick = (selector, handler) => {
  const run = action(handler);
  find(selector).addEventListener("click", (event) => annotator.busy || run(event));
};
onClick("#save", save);
onClick("#back", () => goTo(position() - 1));
addEventListener("beforeunload", (event) => outbox.size > outbox.refused && event.preventDefault());
action(start)();
