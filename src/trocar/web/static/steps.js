// The one button of the consent and training pages.

import { action, call } from "./api.js";

const button = document.querySelector("[data-post]");
button?.addEventListener(
  "click",
  action(async () => {
    await call("POST", button.dataset.post, { version: button.dataset.version });
    location.assign("/work");
  }),
);
