// Clearing: click the frames or clips to refuse, and one key clears the rest.
// A clip is cleared only once it has been played to its end.

import { showProblem } from "./api.js";
import { ClipPlayer } from "./clip_player.js";
import { find } from "./dom.js";
import { cells, offerToSave } from "./screenful.js";
import { Store } from "./store.js";

const WHOLE = 0.99;

/** The clicks that are not saved yet, by frame. They outlast a reload. */
const clicks = new Store(`clearing ${find(".bar [aria-current]").search}`);
/** The player of each cell that shows a clip. */
const players = new Map();

const toggleOf = (cell) => cell.querySelector("[aria-pressed]");
const isRefused = (cell) => toggleOf(cell).ariaPressed === "true";
const isDecided = (cell) => isRefused(cell) || (players.get(cell)?.watched ?? true);
const ruling = (cell) => ({ ...cell.dataset, cleared: !isRefused(cell) });

function label() {
  const decided = cells.filter(isDecided).length;
  const refused = cells.filter(isRefused).length;
  const parts = [
    `Clear ${decided - refused}`,
    refused && `refuse ${refused}`,
    cells.length - decided && `leave ${cells.length - decided} unwatched`,
  ];
  find("#save").textContent = `${parts.filter(Boolean).join(", ")} (Enter)`;
}

async function play(cell, container) {
  const player = new ClipPlayer(container, label, WHOLE);
  players.set(cell, player);
  await player.show(JSON.parse(container.dataset.clip));
  if (!document.hidden) player.toggle();
}

function toggleAll() {
  const anyPlays = [...players.values()].some((player) => player.playing);
  const unwatched = [...players.values()].filter((player) => !player.watched);
  if (anyPlays) for (const player of players.values()) player.pause();
  else for (const player of unwatched.length ? unwatched : players.values()) player.toggle();
}

for (const cell of cells) {
  const { frame, edition } = cell.dataset;
  const kept = clicks.get(frame);
  if (kept && (kept.refused || kept.edition === edition)) toggleOf(cell).ariaPressed = kept.refused;
  toggleOf(cell).addEventListener("click", (event) => {
    if (event.detail > 1) return;
    toggleOf(cell).ariaPressed = !isRefused(cell);
    clicks.set(frame, { refused: isRefused(cell), edition });
    label();
  });
  const container = cell.querySelector("[data-clip]");
  if (container) play(cell, container).catch((error) => showProblem(error.message));
}
find("#pause")?.addEventListener("click", () => {
  find("#pause").ariaPressed = find(".cells").classList.toggle("paused");
});
find("#play")?.addEventListener("click", toggleAll);
for (const [id, direction] of Object.entries({ slower: -1, faster: 1 })) {
  find(`#${id}`)?.addEventListener("click", () => {
    for (const player of players.values()) player.changeSpeed(direction);
  });
}

await offerToSave(
  "/api/clearing",
  () => ({ rulings: cells.filter(isDecided).map(ruling) }),
  () => {
    for (const cell of cells) clicks.delete(cell.dataset.frame);
  },
);
label();
