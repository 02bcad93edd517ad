// A screenful of frames that one key saves. The key does nothing until every picture has loaded.

import { action, callPatiently, showProblem } from "./api.js";
import { all, find } from "./dom.js";
import { listenToKeys } from "./keys.js";

export const cells = all("[data-frame]");

/** Send what `body()` gives to `url`, and show the next screenful. Resolves once that is possible. */
export async function offerToSave(url, body, onSaved = () => {}) {
  const save = find("#save");
  listenToKeys(find("main"));
  const send = async () => {
    await callPatiently("POST", url, body());
    onSaved();
    save.disabled = true;
    location.reload();
  };
  save.addEventListener("click", action(send));
  try {
    await Promise.all(all("main image").map((image) => image.decode()));
  } catch {
    showProblem("A picture did not load. Reload the page.");
    return;
  }
  save.disabled = false;
}
