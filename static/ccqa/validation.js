// Ticking every question, printing the report, and opening the record at a disputed passage.
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-prints]")) print();
  if (!target.matches("[data-ticks]")) return;
  for (const box of target.form.querySelectorAll("[name=keys]")) box.checked = target.dataset.ticks === "all";
});
document.querySelector("[data-shows][data-at-once]")?.click();
