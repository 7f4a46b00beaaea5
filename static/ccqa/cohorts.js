// The keys of the SQL editor, and the concept picker.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  if (event.target.matches(".sql") && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  // Enter in the search box must not ask the question again.
  if (event.target.matches(".term [type=search]")) event.preventDefault();
});

// A ticked concept outlives the next search.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".found input")) return;
  target.form.querySelector(".kept").append(target.closest("label"));
  target.focus();
});
