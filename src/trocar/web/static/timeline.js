// A procedure's timeline page: the player, the entries and their picture, joined to the keys.

import { callPatiently, showProblem } from "./api.js";
import { all, find, html, showSaved } from "./dom.js";
import { Entries } from "./entries.js";
import { listenToKeys } from "./keys.js";
import { checkLength, countCharacters } from "./limit.js";
import { Player } from "./player.js";
import { Clips } from "./timeline_clips.js";
import { clock, coversAFrame, Track } from "./track.js";

const ASK_AGAIN_MS = 700;

const root = find("#timeline");
const { url } = root.dataset;
const first = await prepared(find("#preparing progress")).catch((error) => {
  showProblem(error.message, error.url);
  return new Promise(() => {});
});
const { edges_s } = first;
const player = new Player(find("video"), edges_s, showMoment);
const entries = new Entries(`${url}/timeline`, {
  change: showEntries,
  refusal: (error) => showProblem(`Not saved. ${error.message}`),
});
const clips = new Clips(`${url}/clips`, entries);
const track = new Track(player.duration, {
  seek: (seconds) => player.seekTime(seconds),
  edit: (entry) => startWriting(entry, entry),
  remove: removeEntry,
});
/** By kind, the frame at which a stretch was begun. */
const begun = new Map();
/** The stretch whose sentence is being typed, and the entry that it will replace. */
let [unwritten, replaced] = [null, null];
/** The edition of the video that is shown or being made, and what the study lacked a moment ago. */
let [edition, missing] = [first.edition, null];
const showCount = countCharacters(find("#sentence"));

const now = () => edges_s[player.position];

async function prepared(progress) {
  for (let job = null; ; ) {
    const state = await callPatiently("POST", `${url}/preview`, { job });
    if (state.share === 1) return state;
    job = state.job;
    progress.value = state.share;
    await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS));
  }
}

function play(shown) {
  const [position, { playbackRate }] = [player.position, find("video")];
  Object.assign(find("video"), { src: `${url}/video?${shown}`, playbackRate });
  track.showThumbnails(`${url}/thumbnails?${shown}`);
  player.seek(position);
}

/** The video is black where it is excluded, so each change of that makes a new one. */
async function renewVideo() {
  const wanted = entries.edition;
  edition = wanted;
  find("video").pause();
  find("#renewing").hidden = false;
  const state = await prepared(find("#renewing progress"));
  if (wanted !== edition) return;
  find("#renewing").hidden = true;
  play(state.edition);
}

function tellWhatIsLost() {
  const lost = entries.missing.filter((need) => missing && !missing.includes(need));
  if (lost.length && !missing.length) {
    showProblem(`The study is now closed to new workers. It needs ${lost.join("; ")}.`, "/staff");
  }
  missing = entries.missing;
}

function showMoment() {
  const seconds = edges_s[player.index];
  const phase = entries.at("phase", seconds)?.text ?? "";
  track.showTime(seconds);
  find("#play").textContent = player.playing ? "Pause" : "Play";
  find("#speed").value = `${player.speed}×`;
  find("#clock").value = `${clock(seconds, 2)} of ${clock(player.duration)}, frame ${player.index}`;
  for (const key of all("[data-phase]")) key.ariaPressed = key.dataset.phase === phase;
  for (const kind of ["excluded", "instruction", "clip"]) {
    const label = find(`#${kind} span`);
    label.textContent = begun.has(kind) ? label.dataset.end : label.dataset.start;
    label.parentElement.ariaPressed = begun.has(kind);
  }
  const excluded = entries.at("excluded", seconds) && "Never shown";
  show("#banner", begun.has("excluded") ? "Press X where this stretch ends" : excluded);
  const spoken = entries.at("instruction", seconds);
  show("#caption", !unwritten && spoken?.approval !== "rejected" && spoken?.text);
  find("#writing").hidden = !unwritten;
}

function show(selector, text) {
  Object.assign(find(selector), { textContent: text || "", hidden: !text });
}

function showEntries() {
  track.draw(entries);
  clips.follow();
  find("#undo").disabled = !entries.canUndo;
  if (entries.stalled) showSaved("trouble", "Not saved yet. Trying again…");
  else showSaved(entries.unsaved ? "pending" : "saved", entries.unsaved ? "Saving…" : "Saved.");
  showMoment();
  if (!entries.edition) return;
  tellWhatIsLost();
  if (entries.edition !== edition) renewVideo().catch((error) => showProblem(error.message));
}

/** The first press begins a stretch and the second ends it. Both frames belong to it. */
function markEnd(kind) {
  if (!begun.has(kind)) {
    begun.set(kind, player.position);
    return showMoment();
  }
  const ends = [begun.get(kind), player.position];
  const [start_s, end_s] = [edges_s[Math.min(...ends)], edges_s[Math.max(...ends) + 1]];
  const entry = { kind, start_s, end_s, text: null };
  begun.delete(kind);
  if (kind === "excluded") return entries.change({ add: [entry] });
  if (kind === "clip") return clips.add(Math.min(...ends), Math.max(...ends));
  startWriting(entry);
}

function removeEntry(entry) {
  if (entry.kind === "clip") return clips.remove(entry.id);
  const question = "Show this stretch again? Its frames come back, and wait to be cleared.";
  if (entry.kind !== "excluded" || confirm(question)) entries.change({ remove: [entry] });
}

function startWriting(entry, old = null) {
  if (old) player.seekTime(old.start_s);
  player.pause();
  [unwritten, replaced] = [entry, old];
  find("#sentence").value = entry.text ?? "";
  showCount();
  showMoment();
  find("#sentence").focus();
}

/** While a sentence is open, letters are for it, wherever the last click has put the focus. */
function keepWriting(event) {
  if (unwritten && !event.target.closest("#writing") && event.key !== "Escape") {
    find("#sentence").focus();
    event.stopPropagation();
  }
}

function saveSentence(event) {
  event.preventDefault();
  const text = find("#sentence").value.trim().replace(/\s+/g, " ");
  if (!/\p{L}/u.test(text)) return showProblem("Write a sentence first, or press Esc.");
  try {
    checkLength(find("#sentence"));
  } catch (error) {
    return showProblem(error.message);
  }
  const entry = { ...unwritten, text, approval: root.dataset.approval };
  entries.change({ add: [entry], remove: replaced ? [replaced] : [] });
  stopWriting();
  if (!coversAFrame(entry, entries.frameTimes)) {
    showProblem("This stretch has no frame yet, so no model learns from it. A adds one.");
  }
}

function stopWriting() {
  unwritten = null;
  find("#writing").reset();
  find("#sentence").blur();
  showMoment();
}

function cancel() {
  if (!unwritten) begun.clear();
  stopWriting();
}

async function addFrame() {
  player.pause();
  const index = player.position;
  const isNew = !entries.frameTimes.some((time) => player.indexAt(time + 1e-5) === index);
  const adding = callPatiently("POST", `${url}/frames`, { index });
  // Remember a step even if the frame was there already, so that Z after A undoes nothing earlier.
  entries.remember(() => isNew && takeBack(adding, index));
  try {
    const id = await adding;
    await entries.refresh();
    const link = { href: `/staff/frames/${id}`, target: "_blank", textContent: "Mark it" };
    find("#saved").replaceChildren(`Frame ${index} is in the study. `, html("a", link));
  } catch (error) {
    showProblem(error.message, error.url);
  }
}

async function takeBack(adding, index) {
  const id = await adding.catch(() => null);
  try {
    if (id) await callPatiently("DELETE", `/api/frames/${id}`);
    await entries.refresh();
    if (id) showSaved("saved", `Frame ${index} is out of the study again.`);
  } catch (error) {
    showProblem(error.message);
  }
}

function step(by, { shiftKey }) {
  if (shiftKey) player.seekTime(now() + by);
  else player.step(by);
}

const clicks = {
  play: () => player.toggle(),
  back: (event) => step(-1, event),
  on: (event) => step(1, event),
  slower: () => player.changeSpeed(-1),
  faster: () => player.changeSpeed(1),
  excluded: () => markEnd("excluded"),
  instruction: () => markEnd("instruction"),
  clip: () => markEnd("clip"),
  add: addFrame,
  undo: () => entries.undo(),
};
for (const [id, click] of Object.entries(clicks)) find(`#${id}`).addEventListener("click", click);
for (const key of all("[data-phase]")) {
  key.addEventListener("click", () => entries.startPhase(key.dataset.phase || null, now()));
}
root.addEventListener("click", () => showProblem(null), { capture: true });
find("#writing").addEventListener("submit", saveSentence);
addEventListener("keydown", keepWriting, { capture: true });
find("video").addEventListener("error", async () => {
  const broken = edition;
  await entries.refresh(); // An exclusion, here or elsewhere, may have replaced it.
  if (broken === edition && find("#renewing").hidden)
    showProblem("This browser can't play the video.");
});
addEventListener("beforeunload", (event) => {
  if (entries.unsaved || begun.size || unwritten) event.preventDefault();
});
listenToKeys(
  root,
  {
    " ": clicks.play,
    escape: cancel,
    home: () => player.seek(0),
    end: () => player.seek(player.last),
  },
  { arrowleft: clicks.back, arrowright: clicks.on },
);

play(edition);
await entries.refresh();
find("#preparing").hidden = true;
root.hidden = false;
