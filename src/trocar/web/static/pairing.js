// The form with which staff put two items side by side.

import { action, call } from "./api.js";
import { all } from "./dom.js";

for (const form of all("form[data-task]")) {
  const open = action(async () => {
    const [left, right] = all("input", form).map((input) => input.valueAsNumber);
    const pair = await call("POST", "/api/pairs", { task: form.dataset.task, left, right });
    location.assign(`/staff/frames/${pair}`);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    open();
  });
}
