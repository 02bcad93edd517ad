// Talking to the server, and telling the person when that fails.

import { html } from "./dom.js";

const TIMEOUT_MS = 30_000;
const FIRST_WAIT_MS = 400;
const LONGEST_WAIT_MS = 10_000;
const TOO_LARGE =
  "A proxy in front of the study has refused this, because of its size limit. Your work is kept " +
  "here. Ask the study's owner to raise that limit, then reload.";

/** `status` is the server's, and undefined if no whole reply came. `url` leads to a remedy.
 * `forget` says that the worker has withdrawn. */
class Failure extends Error {
  constructor(message, response, reply) {
    super(message);
    this.url = reply?.url;
    this.forget = reply?.forget;
    this.status = response?.status;
    this.isQueued = response?.headers.has("Refresh");
    this.retryAfterMs = 1000 * (Number(response?.headers.get("Retry-After")) || 0);
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return this.status === undefined || [408, 429].includes(this.status) || this.status >= 500;
  }
}

/** Send JSON or a Blob and return the reply's JSON, or throw an Error with the server's reason. */
export async function call(method, url, body = {}) {
  let response;
  let reply;
  const isFile = body instanceof Blob;
  const sent = isFile ? body : JSON.stringify(body);
  try {
    response = await fetch(url, {
      method,
      headers: { "Content-Type": isFile ? body.type : "application/json" },
      body: method === "GET" ? undefined : sent,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const text = await response.text();
    const isJson = text && response.headers.get("Content-Type")?.startsWith("application/json");
    reply = isJson ? JSON.parse(text) : null;
  } catch {
    throw new Failure("The server can't be reached. Stay here and try again.");
  }
  if (response.ok) return reply;
  const reason = response.status === 413 ? TOO_LARGE : `The server answered ${response.status}.`;
  throw new Failure(reply?.detail ?? reason, response, reply);
}

/** Repeat a request that is safe to repeat, until the server takes it or refuses it for good. */
export async function insist(request, onWait = () => {}) {
  for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS)) {
    try {
      return await request();
    } catch (error) {
      if (!error.passing) throw error;
      onWait(error);
      // The wait is random, so that after a restart the workers don't all retry at once.
      await pause(error.retryAfterMs + waitMs * (0.5 + Math.random() / 2));
    }
  }
}

/** Like `call`, but keep trying, and say so on the page meanwhile. */
export function callPatiently(method, url, body) {
  let waited = false;
  const onWait = (error) => {
    waited = true;
    showProblem(error.isQueued ? error.message : "Waiting for the server. This page keeps trying.");
  };
  return insist(() => call(method, url, body), onWait).finally(() => waited && showProblem(null));
}

export function showProblem(message, url) {
  const problem = document.querySelector("#problem");
  problem.textContent = message ?? "";
  if (url) problem.append(" ", html("a", { href: url, textContent: "Go there" }));
  problem.hidden = !message;
}

/**
 * Wrap a handler so that it runs once at a time and shows its failure on the page.
 * The second click of a double click is ignored, since by then the button may do something else.
 */
export function action(handler) {
  let running = false;
  return async (event) => {
    if (running || event?.detail > 1) return;
    running = true;
    showProblem(null);
    try {
      await handler(event);
    } catch (error) {
      showProblem(error.message, error.url);
    } finally {
      running = false;
    }
  };
}

/** Wait, but no longer than until the connection comes back. */
function pause(ms) {
  return new Promise((resolve) => {
    const wake = () => {
      removeEventListener("online", wake);
      resolve();
    };
    addEventListener("online", wake);
    setTimeout(wake, ms);
  });
}
