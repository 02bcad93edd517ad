// A frame with the workers' clicks on it: see one camp alone, and choose one with a key.
// A camp is a group of workers who gave the same answer.

import { action, call } from "./api.js";
import { all, find } from "./dom.js";
import { listenToKeys } from "./keys.js";

function showAlone(camp) {
  for (const layer of all(".clicks [data-camp]")) {
    layer.classList.toggle("faint", camp !== null && layer.dataset.camp !== camp);
  }
}

let chosen = null;
let decided = false;
const decide = action(async () => {
  if (decided) return;
  const answer = JSON.parse(find("#choices").textContent)[chosen];
  await call("PUT", find("main").dataset.decide, answer);
  decided = true;
  location.assign(find("#skip").href);
});

for (const choice of all("aside [data-camp]")) {
  choice.addEventListener("pointermove", () => showAlone(choice.dataset.camp));
  choice.addEventListener("focus", () => showAlone(choice.dataset.camp));
  choice.addEventListener("pointerleave", () => showAlone(null));
  choice.addEventListener("blur", () => showAlone(null));
}

for (const button of all("button[data-camp]")) {
  button.addEventListener("click", (event) => {
    chosen = button.dataset.camp;
    decide(event);
  });
}

find("#hide")?.addEventListener("click", () => {
  find("#hide").ariaPressed = find(".clicks").classList.toggle("bare");
});

// If a regrade were sent twice, the page would report the second one, which changes nothing.
addEventListener("submit", ({ submitter }) => {
  submitter.disabled = true;
});
listenToKeys(find("main"));

addEventListener("pageshow", (event) => event.persisted && location.reload());
