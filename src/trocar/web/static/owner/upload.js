// Uploading files by the tus protocol, one after another. Each can go on from where it broke off.

import { call, insist } from "../api.js";
import { find, html } from "../dom.js";
import { button } from "./fields.js";
import { goTo } from "./forms.js";

const PIECE_BYTES = 3 * 2 ** 20; // The manual's proxy takes 4 MiB in one request.
const HASHED_BYTES = 32 * 2 ** 20;
const RETRY_MS = [500, 1000, 2000, ...Array(120).fill(3000)];
const TOO_LARGE =
  "A proxy in front of the study has refused it, because of its size limit. Ask its administrator " +
  "to allow requests of 4 MB.";

let queue = Promise.resolve();
let waiting = 0;
let hasFailed = false;
let nextPage = location.pathname;

/**
 * A hash of the whole file, since two recordings may have the same name, size and date. Browsers
 * hash only on HTTPS and loopback. Elsewhere this is null, and a reload starts the upload again.
 */
async function fingerprintOf(file, onProgress) {
  if (!crypto.subtle) return null;
  const digests = [file.name];
  const digest = async (blob) => crypto.subtle.digest("SHA-256", await blob.arrayBuffer());
  for (let at = 0; at < file.size; at += HASHED_BYTES) {
    onProgress(at);
    digests.push(await digest(file.slice(at, at + HASHED_BYTES)));
  }
  return btoa(String.fromCharCode(...new Uint8Array(await digest(new Blob(digests)))));
}

function reasonOf({ originalResponse: response }) {
  if (!response) return "The server can't be reached. Choose the file again to go on.";
  if (response.getHeader("Content-Type")?.startsWith("application/json")) {
    return JSON.parse(response.getBody()).detail;
  }
  return response.getStatus() === 413 ? TOO_LARGE : `The server answered ${response.getStatus()}.`;
}

async function upload(file, show, signal) {
  const fingerprint = await fingerprintOf(file, (bytes) => {
    signal.throwIfAborted();
    show("Reading", bytes);
  });
  const { promise, resolve, reject } = Promise.withResolvers();
  const sending = new tus.Upload(file, {
    endpoint: "/api/owner/uploads/",
    chunkSize: PIECE_BYTES,
    retryDelays: RETRY_MS,
    metadata: { filename: file.name, filetype: file.type || "application/octet-stream" },
    fingerprint: async () => fingerprint,
    storeFingerprintForResuming: Boolean(fingerprint),
    onShouldRetry: ({ originalResponse }) => {
      const status = originalResponse?.getStatus() ?? 0;
      show("Waiting for the server");
      return [0, 409, 423, 429].includes(status) || status >= 500;
    },
    onProgress: (bytes) => show("Uploading", bytes),
    onError: (error) => reject(new Error(reasonOf(error))),
    onSuccess: resolve,
  });
  const earlier = fingerprint ? (await sending.findPreviousUploads()).at(-1) : null;
  if (earlier) sending.resumeFromPreviousUpload(earlier);
  signal.throwIfAborted();
  signal.onabort = () => sending.abort(true).finally(() => reject(signal.reason));
  sending.start();
  await promise;
  signal.onabort = null;
  const finished = { upload: sending.url.split("/").at(-1) };
  return insist(() => call("POST", "/api/owner/files", finished));
}

function enqueue(file) {
  const stop = new AbortController();
  const state = html("span", { textContent: "Waiting" });
  const bar = html("progress", { max: file.size || 1, value: 0, ariaLabel: file.name });
  const cancel = button("Cancel", () => stop.abort(new Error("Cancelled.")));
  find("#uploads").append(html("li", {}, html("b", {}, file.name), " ", state, " ", cancel, bar));
  const show = (text, bytes = bar.value) => {
    state.textContent = text;
    bar.value = bytes;
  };
  waiting += 1;
  queue = queue.then(async () => {
    try {
      nextPage = (await upload(file, show, stop.signal))?.url ?? nextPage;
      show("Uploaded", bar.max);
    } catch (error) {
      hasFailed ||= !stop.signal.aborted;
      Object.assign(state, { role: "alert", className: "failed", textContent: error.message });
      bar.remove();
    }
    cancel.remove();
    waiting -= 1;
    if (!waiting) finish();
  });
}

/** A reload would take away the reason for a failure before it is read. */
function finish() {
  if (!hasFailed) return goTo(nextPage);
  hasFailed = false;
  find("#uploads").append(
    html("li", {}, html("a", { href: nextPage }, "Go on with what has arrived")),
  );
}

find("#upload").addEventListener("change", ({ target }) => {
  for (const file of target.files) enqueue(file);
  target.value = "";
});
addEventListener("beforeunload", (event) => waiting && event.preventDefault());
