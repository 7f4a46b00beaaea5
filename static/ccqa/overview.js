// An event opens beside the record, which stays usable, so that its passages can be read while it is corrected.
document.addEventListener("DOMContentLoaded", () => {
  const dialog = document.getElementById("event");
  let opener = "";
  const returnFocus = () => {
    const button = document.getElementById(opener);
    button?.closest("details")?.setAttribute("open", "");
    button?.focus({ preventScroll: true });
  };

  // These links only load a passage. Followed, each would be a step for Back.
  document.getElementById("overview").addEventListener("click", (click) => {
    if (click.target.closest('a[href="#record"]')) click.preventDefault();
  });
  document.body.addEventListener("htmx:beforeRequest", ({ detail }) => {
    if (detail.target === dialog && !dialog.contains(detail.elt)) opener = detail.elt.id;
  });
  document.body.addEventListener("htmx:afterSettle", ({ detail }) => {
    if (detail.target === dialog) {
      dialog.show();
      dialog.querySelector("button").focus();
    } else if (detail.target.id === "course" && !dialog.open) {
      returnFocus();
    }
  });
  // Confirm would vouch for the event as it was, and drop what has been typed.
  dialog.addEventListener("input", () => document.getElementById("confirm-event")?.setAttribute("disabled", ""));
  // The course changes too when the model has finished, and what is being typed must survive that.
  dialog.addEventListener("course-changed", () => dialog.close());
  dialog.addEventListener("keydown", ({ key }) => key === "Escape" && dialog.close());
  dialog.addEventListener("close", returnFocus);
});
