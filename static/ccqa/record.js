// The record's pane: scrolling to what the server has marked, the timeline, and folded text.
const record = document.getElementById("record");

function scrollToPart(part) {
  const header = record.querySelector("header");
  const covered = header && getComputedStyle(header).position === "sticky" ? header.offsetHeight : 0;
  const top = record.getBoundingClientRect().top + covered;
  const room = record.clientHeight - covered;
  record.scrollTop += part.getBoundingClientRect().top - top - (part.matches("mark") ? room / 4 : 0);
}

function showMark() {
  const mark = record.querySelector(".target mark") ?? record.querySelector("mark");
  if (record.querySelector(".narrowed") && !record.querySelector(".target")) record.scrollTop = 0;
  else if (mark) scrollToPart(mark);
}

record.addEventListener("htmx:afterSwap", showMark);
record.addEventListener("click", ({ target }) => {
  const entry = document.getElementById(`entry-${target.dataset.showsEntry}`);
  if (entry) {
    record.querySelector(".target")?.classList.remove("target");
    entry.classList.add("target");
    entry.closest("details")?.setAttribute("open", "");
    scrollToPart(entry);
  } else if (target.matches(".fold")) {
    target.nextElementSibling.hidden = !target.nextElementSibling.hidden;
    target.setAttribute("aria-expanded", !target.nextElementSibling.hidden);
  } else if (target.matches("[data-clears-filters]")) {
    const filters = record.querySelector(".filters");
    filters.elements.search.defaultValue = "";
    filters.reset();
    filters.elements.search.focus();
  }
});
// A withdrawn document may be another patient's, so nothing of it stays on the screen.
document.addEventListener("document-removed", () => location.replace(location.pathname + location.search));
showMark();
