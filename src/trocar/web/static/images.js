// Loading pictures ahead of their turn, through a bad connection if need be.

import { call, insist } from "./api.js";

const loads = new Map();

/** The image is held on to, so that the browser can show it later with no connection. */
export function loadImage(url) {
  if (!loads.has(url)) {
    const load = download(url);
    loads.set(url, load);
    load.catch(() => loads.delete(url));
  }
  return loads.get(url);
}

/** Load these in turn. One that fails is reported when it is needed. */
export async function preload(urls) {
  for (const url of urls) if (url) await loadImage(url).catch(() => {});
}

async function download(url) {
  // An <img> can't tell a refusal from an outage, so a plain request goes first and fills the cache.
  await insist(() => call("GET", url));
  return new Promise((resolve, reject) => {
    const image = new Image();
    image.addEventListener("load", () => resolve(image));
    image.addEventListener("error", () =>
      reject(new Error("The picture could not be shown. Your answers are safe: reload the page.")),
    );
    image.src = url;
  });
}
