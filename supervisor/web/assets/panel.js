// Keeps a page up to date, and says when it can't. Every page and form works without this script.
"use strict";

const INTERVAL = 2000;
const ANSWER_LIMIT = 12000;
const lost = document.getElementById("lost");
let heardAt = new Date();
let timer = null;
let isPolling = false;

// Change `old` to match `fresh` in place, so that focus, scrolling and typed text stay.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // A node with an id is only ever patched into itself, so Run never turns into Cancel under a key.
  const key = (node) => node.getAttribute?.("id");
  const wanted = new Set([...fresh.childNodes].map(key));
  for (const child of [...old.childNodes]) {
    if (key(child) && !wanted.has(key(child))) child.remove();
  }
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let twin = at;
    while (key(child) && twin && key(twin) !== key(child)) twin = twin.nextSibling;
    if (twin && twin.nodeName === child.nodeName && key(twin) === key(child)) {
      while (at !== twin) {
        const passed = at;
        at = at.nextSibling;
        passed.remove();
      }
      at = twin.nextSibling;
      patch(twin, child);
    } else {
      old.insertBefore(child, at);
    }
  }
  while (at) {
    const passed = at;
    at = at.nextSibling;
    passed.remove();
  }
}

async function fetchPage(address) {
  const options = { headers: { "stepclock-poll": "1" }, signal: AbortSignal.timeout(ANSWER_LIMIT) };
  let response, text;
  try {
    response = await fetch(address, options);
    text = await response.text();
  } catch {
    throw new Error("the web process does not answer; check that stepclock web is running");
  }
  if (response.redirected) throw new Error("you are signed out; reload the page to sign in");
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!response.ok || !page.getElementById("verdict")) {
    const problem = page.getElementById("problem")?.textContent;
    throw new Error(problem ?? `the server answered ${response.status}`);
  }
  return page;
}

async function poll() {
  if (isPolling) return;
  isPolling = true;
  clearTimeout(timer);
  try {
    const page = await fetchPage(document.body.dataset.poll);
    for (const region of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(region.id);
      if (fresh) patch(region, fresh);
    }
    if (document.querySelector("main[data-live]")) document.title = page.title;
    heardAt = new Date();
    lost.hidden = true;
  } catch (error) {
    const text = `Lost touch: ${error.message}. What you see is from ${heardAt.toLocaleTimeString()}.`;
    if (lost.textContent !== text) lost.textContent = text;
    lost.hidden = false;
    // An old "healthy" must not stand while nothing is known.
    const verdict = document.querySelector("#verdict a");
    verdict.className = "badge idle";
    verdict.textContent = "lost touch";
    if (document.querySelector("main[data-live]")) document.title = "Lost touch · stepclock";
  }
  document.body.classList.toggle("stale", !lost.hidden);
  isPolling = false;
  timer = setTimeout(poll, document.hidden ? 10 * INTERVAL : INTERVAL);
}

if (document.body.dataset.poll) {
  timer = setTimeout(poll, INTERVAL);
  document.addEventListener("visibilitychange", () => document.hidden || poll());
}

// An action waits for the supervisor, so its button shows that, and takes no second press.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || !event.submitter) return;
  if (event.submitter.hasAttribute("aria-busy")) event.preventDefault();
  event.submitter.setAttribute("aria-busy", "true");
});

window.addEventListener("pageshow", () => {
  document.querySelectorAll("[aria-busy]").forEach((button) => button.removeAttribute("aria-busy"));
});

for (const button of document.querySelectorAll("[data-back]")) {
  button.hidden = false;
  button.addEventListener("click", () => history.back());
}
