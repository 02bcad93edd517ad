// The editor of a comparison: left, right or neither.

export { Options as default } from "./options.js";
