// What the owner's pages share. A form or a button with `data-api` sends JSON there.
//
// It sends its `data-body` and its fields, once any `data-question` is answered with yes. The reply
// names the next page, or has a link to show. An element with `data-live` keeps itself up to date.

import { action, call } from "../api.js";
import { all, find } from "../dom.js";

const LIVE_EVERY_MS = 1000;

/** Load `url`, even if it is this page's own, to which a browser would only scroll. */
export function goTo(url) {
  const isHere = url.split("#")[0] === location.pathname + location.search;
  if (!isHere) return location.assign(url);
  history.replaceState(null, "", url);
  location.reload();
}

export const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

function sentFor(field) {
  if (field.type === "checkbox") return field.checked;
  if ("lines" in field.dataset) return linesOf(field.value);
  if (!field.value.trim()) return null;
  const isNumber = field.type === "number" || "number" in field.dataset;
  return isNumber ? Number(field.value) : field.value.trim();
}

/** Tick boxes whose name ends in [] give the list of their values. */
function bodyOf(sender) {
  const body = JSON.parse(sender.dataset.body ?? "{}");
  for (const field of all("[name]", sender)) {
    const list = field.name.endsWith("[]") && field.name.slice(0, -2);
    if (list) body[list] = new FormData(sender).getAll(field.name);
    else body[field.name] = sentFor(field);
  }
  return body;
}

const send = action(async ({ sender }) => {
  const { api, question } = sender.dataset;
  if (question && !confirm(question)) return;
  const reply = await call("POST", api, bodyOf(sender));
  if (reply.url) {
    goTo(reply.url);
    // Nothing more is sent while the next page loads, unless the person stops that.
    return new Promise((resolve) => setTimeout(resolve, 3000));
  }
  sender.querySelector("output input").value = reply.link;
  sender.querySelector("output").hidden = false;
});

addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  send({ sender: event.target });
});

addEventListener("click", async ({ target, detail }) => {
  if (target.matches("button[data-api]")) send({ sender: target, detail });
  if (!target.matches("[data-copy]")) return;
  const link = target.previousElementSibling;
  link.select();
  try {
    await navigator.clipboard.writeText(link.value);
    for (const button of all("[data-copy]")) button.textContent = "Copy";
    target.textContent = "Copied";
  } catch {
    target.textContent = "Press Ctrl-C";
  }
});

/** Refresh the live element. If the server is down it may be restarting, so this keeps asking. */
async function keepLive() {
  const shown = find("[data-live]");
  if (!shown) return;
  const response = await fetch(location.href).catch(() => null);
  const text = response?.ok ? await response.text().catch(() => "") : "";
  const page = new DOMParser().parseFromString(text, "text/html");
  const fresh = page.getElementById(shown.id);
  if (fresh && !fresh.isEqualNode(shown)) {
    const focused = document.activeElement.id;
    shown.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.focus();
    if (!("live" in fresh.dataset)) find(".menu").replaceWith(page.querySelector(".menu"));
  }
  setTimeout(keepLive, LIVE_EVERY_MS);
}

/** A link to a part of the page opens that part, if it is folded. */
export function showTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
  target?.scrollIntoView();
}

setTimeout(keepLive, LIVE_EVERY_MS / 2);
showTarget();
addEventListener("pageshow", (event) => event.persisted && location.reload());
