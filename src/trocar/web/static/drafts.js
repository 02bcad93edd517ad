// A student's drafts. One key approves all that are shown, and a number opens one to correct.

import { find } from "./dom.js";
import { cells, offerToSave } from "./screenful.js";

await offerToSave("/api/approvals", () => ({
  drafts: cells.map(({ dataset }) => ({ frame: dataset.frame, saved_at: dataset.savedAt })),
}));
find("#save").textContent = `Approve ${cells.length > 1 ? `all ${cells.length}` : "it"} (Enter)`;
