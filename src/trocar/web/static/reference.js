// The staff's page for one frame: its reference, a draft of that, or a second opinion.

import { action, callPatiently } from "./api.js";
import { Bench } from "./bench.js";
import { all, find, showSaved } from "./dom.js";
import { Store } from "./store.js";

const frame = JSON.parse(find("#frame").textContent);
const bench = new Bench(reportSaving);
const uses = new Store("use");
const chosenUse = () => find("[name=use]:checked");
const goOn = () => location.assign(find("#skip").href);

/** The server may refuse a use, so unlike a worker's page this one waits for its word. */
async function save() {
  const answer = {
    marks: bench.marks(),
    instruction: bench.instruction.value.trim() || null,
    use: chosenUse()?.value || null,
  };
  await bench.whileBusy(callPatiently("PUT", find("#frame").dataset.save, answer));
  bench.settle();
  uses.delete(frame.url);
  goOn();
}

async function reject() {
  await bench.whileBusy(callPatiently("DELETE", find("#reject").dataset.url));
  goOn();
}

async function refuse() {
  const rulings = [{ frame: find("#refuse").dataset.frame, edition: 0, cleared: false }];
  await bench.whileBusy(callPatiently("POST", "/api/clearing", { rulings }));
  location.reload();
}

function reportSaving() {
  if (bench.changed || chosenUse()?.defaultChecked === false) {
    showSaved("pending", "Your changes are kept here until you save them.");
  } else if (frame.marks || frame.instruction) {
    showSaved("saved", "This is the saved answer.");
  } else {
    showSaved("pending", "Nothing is saved for this frame yet.");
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
for (const [id, handler] of Object.entries({ save, reject, refuse })) {
  find(`#${id}`)?.addEventListener("click", action(handler));
}
action(() => bench.show(frame))();
