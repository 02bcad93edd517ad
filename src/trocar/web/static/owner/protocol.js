// The protocol's form. An edit outlasts a reload, until it is applied or discarded.

import { action } from "../api.js";
import { find, html } from "../dom.js";
import { scope } from "../store.js";
import { reviewAndApply } from "./applying.js";
import { about, Fields } from "./fields.js";
import { goTo, showTarget } from "./forms.js";
import { photoField } from "./photo.js";

const FIRST = [
  "title",
  "consent",
  "phases",
  "instruments",
  "structures",
  "questions",
  "tasks",
  "rules",
  "pay",
];
const ELSEWHERE = ["format", "privacy"];
const NOUNS = { Keypoint: "key point", CrossSection: "cross-section", TaskSettings: "task" };

const given = JSON.parse(find("#given").textContent);
const draftKey = `${scope()}protocol ${given.seen}`;
const settings = JSON.parse(sessionStorage.getItem(draftKey)) ?? structuredClone(given.settings);
const form = find("#settings");

const idFor = (words) =>
  words
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[^a-z0-9]+/g, "_")
    .replace(/^[^a-z]+/, "")
    .slice(0, 30)
    .replace(/_$/, "");

const allBut = (schema, ...keys) =>
  Object.keys(schema.properties).filter((key) => !keys.includes(key));

const folded = (fields) => html("details", {}, html("summary", {}, "More settings"), ...fields);

/** The field `key`, and then the id. A new thing's id follows those words until it is edited. */
function named(fields, schema, item, key) {
  const [words, id] = fields.of(schema, item, [key, "id"]);
  const control = id.querySelector("input");
  let isOwn = Boolean(item.id);
  control.addEventListener("input", () => {
    isOwn = true;
  });
  words.addEventListener("input", () => {
    if (isOwn) return;
    item.id = idFor(item[key]);
    control.value = item.id;
  });
  return [words, id];
}

function instrument(fields, schema, item) {
  const keypoints = fields.field(schema.properties.keypoints, item, "keypoints");
  const photo = photoField(item, keypoints);
  const usual = ["description", "shape"];
  const rest = allBut(schema, "name", "id", "picture", "keypoints", ...usual);
  const follow = () => {
    keypoints.hidden = item.shape !== "keypoints" && !item.keypoints.length;
    photo.draw();
  };
  follow();
  const parts = [
    ...fields.of(schema, item, usual),
    photo,
    keypoints,
    folded(fields.of(schema, item, rest)),
  ];
  return [html("div", { oninput: follow }, ...named(fields, schema, item, "name"), ...parts)];
}

function keypoint(fields, schema, item) {
  const rest = fields.of(schema, item, allBut(schema, "description", "id", "tip"));
  const tip = fields.of(schema, item, ["tip"]);
  return [...named(fields, schema, item, "description"), ...tip, folded(rest)];
}

/** What is set for one kind is kept on the page, in case the owner goes back to that kind. */
function question(fields, shared, item) {
  const kinds = Object.keys(given.kinds);
  const own = html("div");
  const kept = {};
  const follow = () => {
    const schema = given.kinds[item.kind];
    for (const key of Object.keys(item).filter((key) => !(key in shared.properties))) {
      kept[key] = item[key];
      delete item[key];
    }
    const keys = allBut(schema, ...Object.keys(shared.properties));
    for (const key of keys) item[key] = kept[key] ?? fields.blank(schema)[key];
    own.replaceChildren(...fields.of(schema, item, keys));
  };
  item.kind ||= kinds[0];
  const kind = fields.field({ ...shared.properties.kind, enum: kinds }, item, "kind");
  kind.addEventListener("input", follow);
  follow();
  const rest = fields.of(shared, item, allBut(shared, "prompt", "id", "kind"));
  return [...named(fields, shared, item, "prompt"), kind, own, folded(rest)];
}

function drawSections() {
  const definitions = Object.assign(
    {},
    ...[given.schema, ...Object.values(given.kinds)].map((each) => each.$defs),
  );
  for (const [kind, noun] of Object.entries(NOUNS)) definitions[kind].noun = noun;
  const fields = new Fields(definitions, {
    Instrument: instrument,
    Structure: instrument,
    Keypoint: keypoint,
    Question: question,
    Assistance: (fields, schema, item) => fields.of(schema, item, allBut(schema, "model")),
  });
  const section = (key) => {
    const schema = fields.resolved(given.schema.properties[key]);
    if (!fields.isGroup(schema)) {
      return html("div", { id: key, className: "card" }, fields.field(schema, settings, key));
    }
    const parts = [about(schema), ...fields.contents(schema, settings, key)];
    const summary = html("summary", {}, html("h2", {}, schema.title));
    const open = key === "consent" && !location.hash;
    return html("details", { id: key, className: "card", open }, summary, ...parts);
  };
  find("#sections").append(
    ...[...FIRST, ...allBut(given.schema, ...FIRST, ...ELSEWHERE)].map(section),
  );
}

/** The form has only text, and a scale's answers are numbers. */
function edit() {
  const copy = structuredClone(settings);
  const isScale = (id) => copy.questions.some((each) => each.id === id && each.kind === "scale");
  for (const { asked_if } of copy.questions) {
    for (const id of Object.keys(asked_if).filter(isScale)) asked_if[id] = asked_if[id].map(Number);
  }
  return { settings: copy, seen: given.seen };
}

function forgetDraft(url) {
  sessionStorage.removeItem(draftKey);
  goTo(url);
}

form.addEventListener("input", () => {
  sessionStorage.setItem(draftKey, JSON.stringify(settings));
  find("#discard").hidden = false;
});
form.addEventListener(
  "invalid",
  ({ target }) => {
    for (let fold = target; fold; fold = fold.parentElement)
      if (fold.matches("details")) fold.open = true;
  },
  { capture: true },
);
const apply = action(async () => {
  const url = await reviewAndApply(edit());
  if (url) forgetDraft(url);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});
find("#preview").addEventListener("click", () => {
  find("#previewing input").value = JSON.stringify(edit());
  if (form.reportValidity()) find("#previewing").submit();
});
find("#discard").addEventListener("click", () => {
  if (confirm("Discard all that you have changed on this page?")) forgetDraft(location.pathname);
});
find("#discard").hidden = !sessionStorage.getItem(draftKey);
drawSections();
showTarget();
