// Showing what an edit of the protocol will do, and applying it if the owner then agrees.

import { call } from "../api.js";
import { find, html } from "../dom.js";

const inWords = (value) => {
  if (value === null) return "–";
  return typeof value === "string" ? value : JSON.stringify(value);
};

function isAgreed({ changes, notices }) {
  const dialog = find("#review");
  const cell = (value) => html("td", { textContent: inWords(value), className: "name" });
  const rows = changes.map((change) => html("tr", {}, ...change.map(cell)));
  find("#review tbody").replaceChildren(...rows);
  find("#notices").replaceChildren(...notices.map((textContent) => html("li", { textContent })));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "apply");
  });
}

/** Gives the address of the next page, or null if the owner went back. */
export async function reviewAndApply(edit) {
  const review = await call("POST", "/api/owner/protocol/review", edit);
  if (review.changes.length && !(await isAgreed(review))) return null;
  return (await call("PUT", "/api/owner/protocol", edit)).url;
}
