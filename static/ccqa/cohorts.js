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
  target.form.querySelector(".refusal").replaceChildren();
  target.form.dispatchEvent(new Event("reshapes" in target.dataset ? "reshape" : "reread"));
});

// The second click of a double one would remove the row that has moved up.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest(".plan button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

const entered = (form) => String(new URLSearchParams(new FormData(form)));

document.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (detail.target.id === "plan") detail.requestConfig.entered = entered(detail.target);
});

// A form that comes back anew must not undo what was entered while it was on its way.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { target: form, requestConfig: sent } = detail;
  if (form.id !== "plan" || !detail.shouldSwap) return;
  if (sent.entered !== entered(form)) {
    detail.shouldSwap = false;
    return setTimeout(() => (sent.elt.name ? sent.elt.click() : form.dispatchEvent(new Event("reshape"))));
  }
  const open = sent.elt.name === "removed" ? [] : [...form.querySelectorAll("details[open]")];
  const search = form.querySelector("[type=search]:focus");
  document.addEventListener("htmx:afterSettle", () => {
    for (const { id } of open) document.getElementById(id)?.setAttribute("open", "");
    if (sent.elt.name === "add") [...document.querySelectorAll(".criterion")].at(-1).querySelector("select").focus();
    if (sent.elt.name === "removed") document.getElementById("add-row").focus();
    const field = search?.value && document.getElementById(search.id);
    if (!field) return;
    field.value ||= search.value;
    field.dispatchEvent(new Event("input"));
  }, { once: true });
});
