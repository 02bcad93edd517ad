// A worker's screens in turn. No answer is kept, on the server or in the browser.

import { Annotator } from "../annotator.js";
import { action } from "../api.js";
import { all, find } from "../dom.js";

const annotator = new Annotator(() => {});
annotator.drafts = new Map();
const pages = all("[data-screen]");
const screens = [...pages, ...JSON.parse(find("#screens").textContent)];
let at = -1;

const onward = action(async () => {
  if (!annotator.root.hidden) annotator.answers({ required: true });
  at = (at + 1) % screens.length;
  annotator.drafts.clear();
  if (at >= pages.length) await annotator.show(screens[at]);
  for (const page of pages) page.hidden = page !== screens[at];
  annotator.root.hidden = at < pages.length;
  scrollTo(0, 0);
});

for (const button of all("[data-onward], #save")) button.addEventListener("click", onward);
onward();
