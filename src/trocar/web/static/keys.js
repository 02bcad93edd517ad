// The keyboard. A key presses the control whose `data-key` it is, or runs a command.

import { all, find } from "./dom.js";

const TEXT_BOX = "textarea, input[type=text], input[type=number]";
const TAKES_KEYS = `a, button, input:not(${TEXT_BOX}), summary, [data-scrolling]`;

/**
 * Commands are functions of the event, by key. Only those in `repeating` run while one is held.
 * Those that `first()` gives at that moment come before all others.
 */
export function listenToKeys(root, once = {}, repeating = {}, first = () => {}) {
  // A control that kept the focus after a click would take the next key for itself.
  document.addEventListener("click", (event) => {
    if (event.detail) event.target.closest(TAKES_KEYS)?.blur();
  });
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (root.hidden || find("dialog[open]") || isTaken(event, key, root)) return;
    const control = all("[data-key]").find((node) => node.dataset.key === key && node.offsetParent);
    const own = first()?.[key];
    const command = own ?? repeating[key] ?? once[key] ?? (control && (() => control.click()));
    if (!command) return;
    event.preventDefault();
    if (!event.repeat || (!own && key in repeating)) command(event);
  });
}

/**
 * Whether the browser, or the control that has the focus, has its own use for the key.
 * Where Enter goes on, it does so also while a choice has the focus. Space changes that choice.
 */
function isTaken(event, key, root) {
  const { target } = event;
  if (event.isComposing || event.altKey) return true;
  if (target.matches(TEXT_BOX)) return key !== "enter" && key !== "escape";
  if (event.ctrlKey || event.metaKey) return key !== "z" && key !== "y";
  if (target.matches("input")) return key.startsWith("arrow") || key === " ";
  if (target.matches("[data-scrolling]")) return key === "arrowup" || key === "arrowdown";
  if (key === "enter" && target.matches("[aria-pressed], #palette *, #guide *")) {
    return !root.querySelector("[data-key=enter]");
  }
  return target.matches("button, a, summary") && (key === "enter" || key === " ");
}
