// A second click would discard the reply to the first, with the secret or the session that it brings.
const sentForms = new Set();
// On the window, so that a form whose question was declined does not count as sent.
addEventListener("submit", (event) => {
  if (event.defaultPrevented || !("once" in event.target.dataset)) return;
  if (sentForms.has(event.target)) return event.preventDefault();
  sentForms.add(event.target);
  // Someone who stopped the request must be able to send it again.
  setTimeout(() => sentForms.clear(), 10_000);
});
addEventListener("pageshow", () => sentForms.clear());

// Reloading a page with a secret, or going back to it, leads onward and sends no form.
const onward = document.querySelector("a[data-on-reload]");
if (onward) history.replaceState(null, "", onward.href);
