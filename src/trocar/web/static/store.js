// What this browser remembers for one person in one study. It outlasts a reload and a closed tab.

import { find } from "./dom.js";

export const scope = () => `trocar ${find("[data-scope]").dataset.scope} `;

const local = {
  keys: () => Object.keys(localStorage),
  get: (key) => localStorage.getItem(key),
  set: (key, text) => localStorage.setItem(key, text),
  delete: (key) => localStorage.removeItem(key),
};

/** Delete all that is stored for this person, from local storage and from the `other` storage. */
export function forgetAll(other) {
  for (const storage of [local, other]) {
    for (const key of storage.keys()) if (key.startsWith(scope())) storage.delete(key);
  }
}

/** Each value has its own entry in `storage`, so that two tabs don't overwrite each other's. */
export class Store {
  #prefix;
  #storage;

  constructor(name, storage = local) {
    this.#prefix = `${scope()}${name} `;
    this.#storage = storage;
  }

  keys() {
    const own = this.#storage.keys().filter((key) => key.startsWith(this.#prefix));
    return own.map((key) => key.slice(this.#prefix.length));
  }

  get(key) {
    return JSON.parse(this.#storage.get(this.#prefix + key) ?? null);
  }

  set(key, value) {
    this.#storage.set(this.#prefix + key, JSON.stringify(value));
  }

  delete(key) {
    this.#storage.delete(this.#prefix + key);
  }

  keepOnly(keys) {
    for (const key of this.keys()) if (!keys.includes(key)) this.delete(key);
  }
}
