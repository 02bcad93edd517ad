// Talking to the server, and telling the person when that fails.

/** Send JSON and return the reply's, or throw an Error with the server's reason. */
export async function call(method, url, body = {}) {
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json" },
    body: method === "GET" ? undefined : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server can't be reached, so that was not saved. Stay here and try again.");
  });
  const reply = await response.json().catch(() => null);
  if (!response.ok) throw new Error(reply?.detail ?? `The server answered ${response.status}.`);
  return reply;
}

export function showProblem(message) {
  const problem = document.querySelector("#problem");
  problem.textContent = message ?? "";
  problem.hidden = !message;
}

/** Wrap a handler so that it runs once at a time and shows its failure on the page. */
export function action(handler) {
  let running = false;
  return async () => {
    if (running) return;
    running = true;
    showProblem(null);
    try {
      await handler();
    } catch (error) {
      showProblem(error.message);
    } finally {
      running = false;
    }
  };
}
