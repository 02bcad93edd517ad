// A panelist's page for one item: their own answers, or those that the panel settles on.

import { Annotator, isAnswered } from "./annotator.js";
import { action, callPatiently } from "./api.js";
import { find, showSaved } from "./dom.js";

const item = JSON.parse(find("#frame").textContent);
const { save: url, settling } = find("#frame").dataset;
const annotator = new Annotator(reportSaving);

async function save() {
  const answers = annotator.answers({ required: true, watched: !settling });
  await annotator.whileBusy(callPatiently("PUT", url, answers)).catch((error) => {
    // After a reload the page must show what stands, with nothing of this laid over it.
    if ([403, 409].includes(error.status)) annotator.drafts.delete(item.url);
    throw error;
  });
  annotator.settle();
  // The page stays busy, so that no key meant for the next item lands on this one.
  annotator.busy = true;
  location.assign(find("#skip").href);
}

function reportSaving() {
  if (annotator.changed) showSaved("pending", "Your changes are kept here until you save them.");
  else if (isAnswered(item) && settling !== "open") showSaved("saved", "These answers are saved.");
  else showSaved("pending", "Nothing is saved here yet.");
}

const onSave = action(save);
find("#save").addEventListener("click", (event) => annotator.busy || onSave(event));
addEventListener("pageshow", (event) => event.persisted && location.reload());
action(async () => {
  await annotator.show(item);
  annotator.editors.current?.focus?.();
})();
