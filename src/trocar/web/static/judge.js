// Two instructions for one frame, which a panelist judges by mouse, touch or keys.

import { action, call } from "./api.js";
import { all, clamp, find } from "./dom.js";
import { listenToKeys } from "./keys.js";

const form = find("form");
const fields = all("fieldset");

function goTo(at) {
  const field = fields[clamp(at, 0, fields.length - 1)];
  field.tabIndex = -1;
  field.focus();
}

function current() {
  const focused = fields.findIndex((field) => field.contains(document.activeElement));
  const open = fields.findIndex((field) => !field.querySelector(":checked"));
  return Math.max(focused < 0 ? open : focused, 0);
}

function choose({ key }) {
  const at = current();
  all("input", fields[at])[key - 1].checked = true;
  goTo(at + 1);
}

const save = action(async () => {
  const said = new FormData(form);
  const both = (name) =>
    [0, 1].map((at) => JSON.parse(said.get(name + at) ?? said.get(`${name}0`)));
  const better = JSON.parse(said.get("better"));
  await call("PUT", form.dataset.url, { right: both("right"), harmful: both("harmful"), better });
  find("main").hidden = true;
  location.assign(find("#skip").href);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  save();
});
listenToKeys(find("main"), {
  1: choose,
  2: choose,
  3: choose,
  arrowup: () => goTo(current() - 1),
  arrowdown: () => goTo(current() + 1),
});
goTo(current());
addEventListener("pageshow", (event) => event.persisted && location.reload());
