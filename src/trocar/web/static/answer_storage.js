// Where a `Store` keeps answers, which with masks are too large for local storage.
//
// It reads from a copy in memory, writes through to IndexedDB, and tells other tabs. Where the
// browser refuses IndexedDB, the copy still serves until the page is closed.

import { scope } from "./store.js";
import { createStore, entries, promisifyRequest } from "./vendor/idb-keyval/index.js";

const database = createStore("trocar", "answers");
const otherTabs = new BroadcastChannel("trocar answers");
const stored = await entries(database).catch(() => []);
const copy = new Map(stored.filter(([key]) => key.startsWith(scope())));

function remember(key, text) {
  if (text === null) copy.delete(key);
  else copy.set(key, text);
}

/** It commits at once, so that a reload just after it loses nothing. */
function write(key, text) {
  remember(key, text);
  otherTabs.postMessage([key, text]);
  database("readwrite", (store) => {
    if (text === null) store.delete(key);
    else store.put(text, key);
    store.transaction.commit();
    return promisifyRequest(store.transaction);
  }).catch(() => {});
}

otherTabs.addEventListener("message", ({ data }) => remember(...data));

export const answerStorage = {
  keys: () => [...copy.keys()],
  get: (key) => copy.get(key),
  set: write,
  delete: (key) => copy.has(key) && write(key, null),
};
