// An expert's page for one frame: its reference, its instruction, and what it is set aside for.

import { action, callPatiently } from "./api.js";
import { Bench } from "./bench.js";
import { all, find, showSaved } from "./dom.js";
import { Store } from "./store.js";

const frame = JSON.parse(find("#frame").textContent);
const bench = new Bench(reportSaving);
const uses = new Store("use");
const chosenUse = () => find("[name=use]:checked");

/** The server may refuse a use, so unlike a worker's page this one waits for its word. */
async function save() {
  const answer = {
    marks: bench.marks(),
    instruction: bench.instruction.value.trim() || null,
    use: chosenUse().value || null,
  };
  await bench.whileBusy(callPatiently("PUT", frame.url, answer));
  bench.settle();
  uses.delete(frame.url);
  location.assign(find("#skip").href);
}

function reportSaving() {
  if (bench.changed || !chosenUse().defaultChecked) {
    showSaved("pending", "Your changes are kept here until you save them.");
  } else if (frame.marks || frame.instruction) {
    showSaved("saved", "This is the saved answer.");
  } else {
    showSaved("pending", "This frame has no reference yet.");
  }
}

for (const choice of all("[name=use]")) {
  if (choice.value === uses.get(frame.url)) choice.checked = true;
  choice.addEventListener("change", () => {
    if (choice.defaultChecked) uses.delete(frame.url);
    else uses.set(frame.url, choice.value);
    reportSaving();
  });
}
find("#save").addEventListener("click", action(save));
action(() => bench.show(frame))();
