// Ticking many boxes at once, and keeping one's place in a table that is being filled.
const boxesNamed = (name) => [...document.querySelectorAll(`input[type=checkbox][name="${name}"]`)];

function showTicks() {
  for (const all of document.querySelectorAll("[data-ticks]")) {
    const boxes = boxesNamed(all.dataset.ticks);
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
  }
  const count = document.getElementById("ticked-count");
  if (!count) return;
  const elsewhere = document.querySelector("[name=ticked_elsewhere]").value.split(" ").filter(Boolean);
  count.textContent = elsewhere.length + boxesNamed("ticked").filter((box) => box.checked).length;
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.ticks) for (const box of boxesNamed(target.dataset.ticks)) box.checked = target.checked;
  showTicks();
});

// Enter in a filter must not start hours of work.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.closest("[data-filters], #candidates input")) event.preventDefault();
});

let scrolledTo;
document.addEventListener("htmx:beforeSwap", () => {
  const grid = document.getElementById("grid");
  scrolledTo = grid && { grid, left: grid.scrollLeft, top: grid.scrollTop };
});
document.addEventListener("htmx:afterSwap", () => {
  const grid = document.getElementById("grid");
  if (grid && scrolledTo && grid !== scrolledTo.grid) grid.scrollTo(scrolledTo.left, scrolledTo.top);
  showTicks();
});

showTicks();
document.querySelector(".row-cell[aria-current]")?.focus();
