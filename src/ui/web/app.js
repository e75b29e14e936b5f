// Keeps the open page up to date, and sends its forms. All markup comes from the server.
"use strict";

const stale = document.getElementById("stale");
let events = null;
let isFetching = false;
let isBehind = false;
// How long an Approve button must have stood still before a click on it counts, in milliseconds.
const STEADY_AFTER = 700;
const APPROVE = '[action^="/approve"] button';

// One fetch at a time. A change that comes meanwhile is fetched next.
async function refresh() {
  isBehind = true;
  if (isFetching) return;
  isFetching = true;
  while (isBehind) {
    isBehind = false;
    try {
      const response = await fetch(location.href);
      const text = await response.text();
      const fresh = new DOMParser().parseFromString(text, "text/html");
      if (!response.ok) throw new Error((fresh.querySelector("main p") ?? fresh.body).textContent);
      document.title = fresh.title;
      mend(document.body, fresh.body);
      noteMoves(performance.now() + STEADY_AFTER);
      stale.textContent = "";
    } catch (error) {
      stale.textContent = `This page is out of date: ${error.message}`;
    }
  }
  isFetching = false;
}

// Changes only what differs, so that focus, selection, scrolling and half-written text stay.
function mend(old, fresh) {
  if (old.nodeName === "OUTPUT" || old.nodeName === "TEXTAREA" || old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const idOf = (node) => node.getAttribute?.("id") ?? null;
  const wanted = new Set([...fresh.children].map(idOf));
  const known = new Map();
  for (const child of [...old.children].filter(idOf)) {
    if (wanted.has(idOf(child))) known.set(idOf(child), child);
    else child.remove();
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const isAlike = next && !idOf(next) && next.nodeName === child.nodeName;
    const twin = idOf(child) ? known.get(idOf(child)) : isAlike && next;
    // A leftover goes first, since moving an element past it would take away its focus.
    while (twin && next !== twin && !idOf(next)) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (twin === next) next = next?.nextSibling;
    if (!twin) old.insertBefore(child, next);
    else {
      if (twin.nextSibling !== next) old.insertBefore(twin, next);
      mend(twin, child);
    }
  }
  while (next) {
    const leftover = next;
    next = next.nextSibling;
    leftover.remove();
  }
}

function noteMoves(steadyAt) {
  for (const button of document.querySelectorAll(APPROVE)) {
    if (button.offsetTop !== button.lastTop) Object.assign(button, { lastTop: button.offsetTop, steadyAt });
  }
}

// When one request goes, the next slides under the pointer. A key's click has no count, and follows the focus.
function guardClick(event) {
  const button = event.target.closest(APPROVE);
  if (button && (event.detail > 1 || (event.detail === 1 && performance.now() < button.steadyAt))) {
    event.preventDefault();
    button.form.querySelector("output").textContent = "This has just moved. Read it, and click again.";
  }
}

// A hidden tab holds no connection, of which a browser allows only six, and marks nothing as read.
function follow() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`/events?token=${new URLSearchParams(location.search).get("token")}`);
  events.onmessage = refresh;
  events.onerror = () => (stale.textContent = "This page is out of date: `verger web` has ended, or has a new link.");
}

async function submit(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (form.isSending || (question && !confirm(question))) return;
  const output = form.querySelector("output");
  form.isSending = true;
  try {
    const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    output.className = response.ok ? "dim" : "trouble";
    const said = await response.text();
    if (response.ok) form.reset();
    output.textContent = said;
  } catch (error) {
    output.className = "trouble";
    output.textContent = `No answer, so it may not have been done: ${error.message}`;
  }
  form.isSending = false;
  refresh();
}

document.addEventListener("click", guardClick);
document.addEventListener("submit", submit);
document.addEventListener("visibilitychange", follow);
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.nodeName === "TEXTAREA") {
    event.target.form.requestSubmit();
  }
});
follow();
noteMoves(0);
