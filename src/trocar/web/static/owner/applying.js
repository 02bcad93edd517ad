// Showing what an edit of the protocol will do, and applying it if the owner then agrees.

import { call } from "../api.js";
import { find, html } from "../dom.js";

const isSet = (value) => value !== null && value.length !== 0;

function inWords(value, isInner = false) {
  if (!isSet(value)) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object") return String(value);
  const parts = Array.isArray(value)
    ? value.map((each) => inWords(each, true))
    : Object.entries(value)
        .filter(([, each]) => isSet(each))
        .map(([key, each]) => `${key}: ${inWords(each, true)}`);
  return isInner ? `(${parts.join(", ")})` : parts.join(", ");
}

function isAgreed({ changes, notices }) {
  const dialog = find("#review");
  const cell = (value) => html("td", { textContent: inWords(value), className: "name" });
  const name = (key) =>
    html("th", { scope: "row" }, key.replaceAll(".", " › ").replaceAll("_", " "));
  const rows = changes.map(([key, was, now]) => html("tr", {}, name(key), cell(was), cell(now)));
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
