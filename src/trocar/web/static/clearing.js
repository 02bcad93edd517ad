// Clearing: click the frames to refuse, and one key clears the rest.

import { find } from "./dom.js";
import { cells, offerToSave } from "./screenful.js";

const pictureOf = (cell) => cell.querySelector(".picture");
const isRefused = (cell) => pictureOf(cell).ariaPressed === "true";

function label() {
  const refused = cells.filter(isRefused).length;
  const cleared = `Clear ${cells.length - refused}`;
  find("#save").textContent = `${cleared}${refused ? `, refuse ${refused}` : ""} (Enter)`;
}

for (const cell of cells) {
  pictureOf(cell).addEventListener("click", () => {
    pictureOf(cell).ariaPressed = !isRefused(cell);
    label();
  });
}
find("#pause")?.addEventListener("click", () => {
  find("#pause").ariaPressed = find(".cells").classList.toggle("paused");
});

await offerToSave("/api/clearing", () => ({
  rulings: cells.map((cell) => ({ ...cell.dataset, cleared: !isRefused(cell) })),
}));
label();
