// An expert's page for one frame: its reference, its instruction, and what it is set aside for.

import { action, call } from "./api.js";
import { Bench } from "./bench.js";

const find = (selector) => document.querySelector(selector);

const frame = JSON.parse(find("#frame").textContent);
const bench = new Bench();

async function save() {
  await call("PUT", frame.url, {
    marks: bench.marks(),
    instruction: bench.instruction.value.trim() || null,
    use: find("[name=use]:checked").value || null,
  });
  location.assign(find("#skip").href);
}

find("#save").addEventListener("click", action(save));
action(() => bench.show(frame))();
