// The summary: an answer in full, copying, and printing.
const detail = document.getElementById("detail");
let opener = "";

function closeDetail() {
  if (detail.hidden) return;
  detail.hidden = true;
  document.getElementById(opener)?.focus();
}

function selectAll(text) {
  text.focus();
  text.select();
}

async function copySummary({ target }) {
  const status = document.getElementById("copied");
  const before = document.getElementById("summary-text");
  status.textContent = "";
  // The page may have been open while a document was withdrawn or an answer corrected.
  await htmx.ajax("GET", target.dataset.answers, { source: target, target: "#summary" });
  const text = document.getElementById("summary-text");
  if (text === before) return;
  try {
    await navigator.clipboard.writeText(text.value);
    status.textContent = status.dataset.done;
  } catch {
    // Browsers give no clipboard to a site on plain HTTP.
    text.hidden = false;
    selectAll(text);
    status.textContent = document.execCommand("copy") ? status.dataset.done : status.dataset.byHand;
  }
}

document.addEventListener("htmx:afterSwap", ({ detail: { target, requestConfig } }) => {
  if (target.id !== "detail-card") return;
  opener = requestConfig.elt.id;
  detail.hidden = false;
  target.querySelector(".card").focus();
});
// Text that is open to be copied by hand stays open when an answer redraws the table.
document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  const before = document.getElementById("summary-text");
  if (target.id !== "summary" || !before || before.hidden) return;
  const focused = before === document.activeElement;
  document.addEventListener("htmx:afterSwap", () => {
    const text = document.getElementById("summary-text");
    text.hidden = false;
    if (focused) selectAll(text);
  }, { once: true });
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeDetail());
document.getElementById("close-detail").addEventListener("click", closeDetail);
document.getElementById("copy").addEventListener("click", copySummary);
document.getElementById("print").addEventListener("click", () => print());
