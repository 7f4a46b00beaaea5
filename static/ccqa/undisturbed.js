// What arrives from the server takes away nothing that is being typed, or is open.

// Presses a button for the reader, unless they are busy with what it would replace, now or when the reply comes.
function pressUnless(button, isBusy) {
  if (!button || isBusy()) return;
  let own;
  const note = ({ detail }) => (own = detail.xhr);
  const check = (event) => event.detail.xhr === own && isBusy() && event.preventDefault();
  button.addEventListener("htmx:beforeRequest", note);
  button.click();
  button.removeEventListener("htmx:beforeRequest", note);
  document.addEventListener("htmx:beforeSwap", check);
  own?.addEventListener("loadend", () => document.removeEventListener("htmx:beforeSwap", check));
}

// An answer redraws the cards that it bears on. Their open forms are put back, with what was typed.
function keepOpenForms() {
  let before = null;
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const open = [...document.querySelectorAll(".card form[id]:not([hidden])")];
    const others = open.filter((form) => form !== detail.requestConfig.elt);
    const focused = document.activeElement;
    before = { forms: others.map((form) => [form, form.closest(".card").id]), focused, card: focused.closest(".card")?.id };
  });
  document.addEventListener("htmx:afterSwap", () => {
    if (!before) return;
    const { forms, focused, card } = before;
    before = null;
    for (const [form, cardId] of forms) if (!form.isConnected) putBack(form, document.getElementById(cardId));
    if (card && document.activeElement === document.body) {
      (focused.isConnected ? focused : document.getElementById(card))?.focus({ preventScroll: true });
    }
  });
}

function putBack(form, card) {
  if (!card) return;
  const fresh = document.getElementById(form.id);
  // The reader now sees the card as it stands, and that is what they would be changing.
  if (fresh?.elements.state) form.elements.state.value = fresh.elements.state.value;
  if (fresh) fresh.replaceWith(form);
  else card.append(form);
  card.querySelector(`[data-reveals="${form.id}"]`)?.setAttribute("aria-expanded", true);
  htmx.process(form);
}

// The first click moves things, so the second would press whatever has come under the pointer.
function ignoreSecondClicks(side) {
  side.addEventListener("click", (event) => {
    if (event.detail < 2 || !event.target.closest("button, a, [role=option]")) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

document.addEventListener("htmx:load", ({ target }) => {
  const button = target.querySelector("[data-unless]");
  pressUnless(button, () => document.querySelector(button.dataset.unless));
});
keepOpenForms();
ignoreSecondClicks(document.querySelector(".questions"));
