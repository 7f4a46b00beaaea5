// The keys of the SQL editor, the concept pickers, and the plan's form.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  if (event.target.matches(".sql") && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  // Enter in the search box must not ask the question again.
  if (event.target.matches(":is(.term, .plan) [type=search]")) event.preventDefault();
});

// A ticked concept outlives the next search.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".found input")) return;
  target.closest(".concepts").querySelector(".kept").append(target.closest("label"));
  target.focus();
});

// Some choices decide which fields a plan has. Any other changes only what it will compute.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".plan :is(select, input):not([type=search], [name=title])")) return;
  target.form.dispatchEvent(new Event("reshapes" in target.dataset ? "reshape" : "reread"));
});
