// The button that ends consent, training or practice.

import { action, callPatiently } from "./api.js";

const button = document.querySelector("[data-post]");
button?.addEventListener(
  "click",
  action(async () => {
    await callPatiently("POST", button.dataset.post, { version: button.dataset.version });
    location.assign("/work");
  }),
);
