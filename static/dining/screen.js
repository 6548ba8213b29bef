// Focus management and the diner's position on a visit's screen.

const form = document.getElementById("screen");
const positionToggle = document.getElementById("use-position");

function resetAfterSwap() {
  // htmx keeps the focus on a button that survives the swap, so that it can be pressed again.
  const focused = document.activeElement;
  if (!focused.closest(".action-bar") || focused.disabled) {
    document.getElementById("screen-heading").focus({ preventScroll: true });
  }
  for (const control of form.querySelectorAll("select, [name=query]")) control.value = "";
  if (document.getElementById("position-too-far")) {
    positionToggle.dispatchEvent(new Event("positionrejected"));
  }
  window.scrollTo(0, 0);
}

/** A POST without `do` stores nothing; it renders the current screen for the `near` field. */
function reloadScreen() {
  htmx.ajax("POST", location.href, { source: positionToggle, target: "#turn" });
}

form.addEventListener("htmx:afterSwap", resetAfterSwap);
positionToggle?.addEventListener("positionchange", reloadScreen);
