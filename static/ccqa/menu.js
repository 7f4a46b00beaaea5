// The menu of further sections closes as menus do: by Escape, or when attention moves elsewhere.
const moreSections = document.querySelector(".bar .more");

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    if (!moreSections.contains(target)) moreSections.open = false;
  });
}
moreSections.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  moreSections.open = false;
  moreSections.querySelector("summary").focus();
});
