// The staff's page for one frame: its reference, a draft of that, or a second opinion.

import { Annotator, isAnswered, typeOf } from "./annotator.js";
import { action, callPatiently } from "./api.js";
import { all, find, showSaved } from "./dom.js";
import { Store } from "./store.js";

const frame = JSON.parse(find("#frame").textContent);
const annotator = new Annotator(reportSaving);
const uses = new Store("use");
const explanations = new Store("explanation");
const explanation = find("#explanation");
const chosenUse = () => find("[name=use]:checked");
const goOn = () => location.assign(find("#skip").href);

/** The server may refuse a use, so unlike a worker's page this one waits for the reply. */
async function store() {
  const answer = { ...annotator.answers({ required: false }), use: chosenUse()?.value || null };
  if (explanation) answer.about = explanation.value;
  const url = find("#frame").dataset.save + (find("#keep")?.checked ? "&keep=1" : "");
  await annotator.whileBusy(callPatiently("PUT", url, answer)).catch((error) => {
    // After the reload the page must show the other person's work, with nothing of this laid over it.
    if (error.status === 409) forgetChanges();
    throw error;
  });
  annotator.settle();
  forgetChanges();
}

async function save() {
  await store();
  goOn();
}

async function follow() {
  const [{ frame: id }, seconds] = [find("#follow").dataset, find("#seconds")];
  if (!seconds.reportValidity()) return;
  if (!(annotator.editors.values.marks ?? []).some((mark) => mark.box || mark.mask)) {
    throw new Error("Draw a box or a mask to follow.");
  }
  await store();
  const query = `?seconds=${seconds.value}`;
  await annotator.whileBusy(callPatiently("POST", `/api/frames/${id}/follow${query}`));
  location.assign(`/expert/followed/${id}${query}`);
}

function forgetChanges() {
  for (const store of [uses, explanations, annotator.drafts]) store.delete(frame.url);
}

async function reject() {
  await annotator.whileBusy(callPatiently("DELETE", find("#reject").dataset.url));
  forgetChanges();
  location.assign(find("#reject").dataset.then);
}

async function refuse() {
  const rulings = [{ frame: find("#refuse").dataset.frame, edition: 0, cleared: false }];
  await annotator.whileBusy(callPatiently("POST", "/api/clearing", { rulings }));
  location.reload();
}

function reportSaving() {
  if (find("#keeping")) find("#keeping").hidden = chosenUse().value !== "" || annotator.changed;
  if (explanation) {
    const isShown = ["training", "practice"].includes(chosenUse().value);
    explanation.parentNode.hidden = !isShown && !explanation.value;
  }
  const explained = explanation && explanation.value !== explanation.defaultValue;
  if (annotator.changed || explained || chosenUse()?.defaultChecked === false) {
    showSaved("pending", "Your changes are kept here until you save them.");
  } else if ("undecided" in find("#frame").dataset) {
    showSaved("pending", "Nobody has accepted this yet.");
  } else if (isAnswered(frame)) {
    showSaved("saved", "This is the saved answer.");
  } else {
    showSaved("pending", `Nothing is saved for this ${typeOf(frame)} yet.`);
  }
}

for (const choice of all("[name=use]")) {
  const kept = uses.get(frame.url);
  if (kept?.use === choice.value && kept.base === find("#frame").dataset.save)
    choice.checked = true;
  choice.addEventListener("change", () => {
    if (choice.defaultChecked) uses.delete(frame.url);
    else uses.set(frame.url, { use: choice.value, base: find("#frame").dataset.save });
    reportSaving();
  });
}
if (explanation) {
  const [kept, base] = [explanations.get(frame.url), find("#frame").dataset.save];
  if (kept?.base === base) explanation.value = kept.text;
  explanation.addEventListener("input", () => {
    explanations.set(frame.url, { text: explanation.value, base });
    reportSaving();
  });
}
for (const [id, handler] of Object.entries({ save, follow, reject, refuse })) {
  find(`#${id}`)?.addEventListener("click", action(handler));
}
addEventListener("pageshow", (event) => event.persisted && location.reload());
action(() => annotator.show(frame))();
