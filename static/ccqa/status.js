// Figures that change by themselves must be possible to hold still, and a hidden tab needs none.
document.getElementById("status").addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden || !document.getElementById("refreshing").checked) event.preventDefault();
});
