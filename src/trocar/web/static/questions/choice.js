// The editor of one option, or of several.

export { Options as default } from "./options.js";
