// Small things that every part of the annotation page needs.

export const find = (selector) => document.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function html(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

export function svg(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

/** Say whether the work is saved. `state` is "saved", "pending" or "trouble". */
export function showSaved(state, text) {
  const line = find("#saved");
  line.className = state;
  if (line.textContent !== text) line.textContent = text;
}
