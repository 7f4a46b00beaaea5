// Behaviour that every page shares.
const connection = document.getElementById("connection");

function report(message) {
  connection.textContent = message;
  connection.hidden = !message;
}

document.addEventListener("htmx:sendError", () => report(connection.dataset.unreachable));
document.addEventListener("htmx:responseError", ({ detail }) => {
  const { xhr } = detail;
  if (xhr.status === 503 && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) return report(xhr.responseText);
  const refused = [403, 404].includes(xhr.status);
  report(refused ? connection.dataset.refused : connection.dataset.failed);
});
document.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && report(""));

document.addEventListener("keydown", (event) => {
  const field = document.querySelector("[data-shortcut]");
  if (event.key === "/" && field && !event.target.closest("input:not([type=radio]), textarea, select")) {
    event.preventDefault();
    field.focus();
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-reveals]");
  if (!button) return;
  const panel = document.getElementById(button.dataset.reveals);
  panel.hidden = !panel.hidden;
  button.setAttribute("aria-expanded", !panel.hidden);
  panel.querySelector("textarea, select, input")?.focus();
});

document.addEventListener("submit", (event) => {
  const { target, submitter } = event;
  if (target.dataset.confirm && !confirm(target.dataset.confirm)) return event.preventDefault();
  if (!target.dataset.busy || !submitter) return;
  const label = submitter.textContent;
  submitter.textContent = target.dataset.busy;
  submitter.disabled = true;
  // Going back restores the page as it was left.
  addEventListener("pageshow", () => Object.assign(submitter, { textContent: label, disabled: false }), { once: true });
});

// A table too wide for its panel must scroll by keyboard too.
function makeScrollingPanelsFocusable() {
  for (const panel of document.querySelectorAll(".panel:not([tabindex])")) {
    if (panel.scrollWidth > panel.clientWidth) panel.tabIndex = 0;
  }
}
addEventListener("resize", makeScrollingPanelsFocusable);
document.addEventListener("htmx:load", makeScrollingPanelsFocusable);
makeScrollingPanelsFocusable();
