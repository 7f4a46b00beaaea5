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

// Sections that would make the bar wrap go into the menu. How many fit depends on the roles, the language and the window.
const barSections = [...document.querySelectorAll(".bar nav > a")];

function fitSections() {
  const menu = moreSections.querySelector("div");
  for (const link of barSections) if (menu.contains(link)) moreSections.before(link);
  moreSections.hidden = !menu.childElementCount;
  const shown = [...barSections];
  const last = () => (moreSections.hidden ? shown.at(-1) : moreSections);
  while (shown.length > 1 && last().offsetTop > shown[0].offsetTop) {
    menu.prepend(shown.pop());
    moreSections.hidden = false;
  }
}
addEventListener("resize", fitSections);
fitSections();
