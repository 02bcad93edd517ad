// A worker has withdrawn, so the browser keeps nothing of theirs either.

import { answerStorage } from "./answer_storage.js";
import { forgetAll } from "./store.js";

forgetAll(answerStorage);
