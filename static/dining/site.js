// Progressive enhancements for every page. Each page also works without JavaScript.

const TOAST_DURATION_MS = 7000;
const DOUBLE_TAP_INTERVAL_MS = 500;
const DOUBLE_TAP_RADIUS_PX = 32;
const POSITION_CITY_KEY = "position-city";

const toast = document.getElementById("toast");
const messages = toast.dataset; // translated in base.html
let toastTimer;
let previousClick;

function showToast(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), TOAST_DURATION_MS);
}

/** Show the heading and first paragraph of an error response. */
function showResponseError({ detail }) {
  const page = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
  const elements = [...page.querySelectorAll("main h1, main h1 + p")];
  const message = elements.map((element) => element.textContent).join(". ");
  showToast(message || messages.requestFailed);
}

/** Copy the swapped-in `[data-announce]` elements to the live region. */
function announceSwap({ target }) {
  toast.textContent = "";
  const elements = [...target.querySelectorAll("[data-announce]")];
  const sentences = elements.map((element) => element.textContent.trim().replace(/\.?$/, "."));
  if (sentences.length) document.getElementById("announcer").textContent = sentences.join(" ");
}

/**
 * Cancel the second click of a double click or tap, which may land on swapped-in content.
 * Some touch browsers never count clicks in `detail`. base.css covers a full page load.
 */
function cancelRepeatedClick(click) {
  if (!click.target.closest("button, a")) return;
  const isRepeatedTap =
    click.pointerType === "touch" &&
    previousClick &&
    click.timeStamp - previousClick.timeStamp < DOUBLE_TAP_INTERVAL_MS &&
    Math.hypot(click.x - previousClick.x, click.y - previousClick.y) < DOUBLE_TAP_RADIUS_PX;
  if (click.detail === 2 || isRepeatedTap) {
    click.preventDefault();
    click.stopPropagation();
  } else {
    previousClick = click;
  }
}

/** Resolve to "latitude,longitude" rounded to about 100 m, or to "" after showing an error. */
function getPosition() {
  return new Promise((resolve) =>
    navigator.geolocation.getCurrentPosition(
      ({ coords }) => resolve(`${coords.latitude.toFixed(3)},${coords.longitude.toFixed(3)}`),
      () => {
        showToast(messages.noPosition);
        resolve("");
      },
      { maximumAge: 120_000, timeout: 10_000 },
    ),
  );
}

/** Return undefined in a frame whose browser blocks third-party storage. */
function getSessionStorage() {
  try {
    return window.sessionStorage;
  } catch {
    return undefined;
  }
}

/**
 * Make `button` toggle the `near` field of its form, and fire `positionchange` on it.
 * sessionStorage holds only the slug of the city for which it is on, never the position.
 */
function initializePositionToggle(button) {
  const { form, dataset } = button;
  let pendingPosition;

  function storePosition(position) {
    form.elements.near.value = position;
    button.ariaPressed = Boolean(position);
    getSessionStorage()?.setItem(POSITION_CITY_KEY, position && dataset.city);
  }

  async function enablePosition() {
    button.ariaPressed = true;
    pendingPosition = getPosition();
    const position = await pendingPosition;
    pendingPosition = undefined;
    if (button.ariaPressed !== "true") return;
    storePosition(position);
    if (position) button.dispatchEvent(new Event("positionchange"));
  }

  button.addEventListener("click", () => {
    if (button.ariaPressed !== "true") return enablePosition();
    storePosition("");
    button.dispatchEvent(new Event("positionchange"));
  });
  button.addEventListener("positionrejected", () => storePosition(""));
  // A visit that starts while the browser is still locating waits for the position.
  form.addEventListener("submit", (submit) => {
    if (!pendingPosition || button.ariaPressed !== "true" || form.id !== "start") return;
    submit.preventDefault();
    pendingPosition.then(() => form.requestSubmit(submit.submitter));
  });
  if (getSessionStorage()?.getItem(POSITION_CITY_KEY) === dataset.city) enablePosition();
}

async function submitWithPosition({ currentTarget: { form } }) {
  form.elements.near.value = await getPosition();
  if (form.elements.near.value) form.requestSubmit();
}

async function shareLink(click) {
  const url = click.currentTarget.href;
  click.preventDefault();
  try {
    if (navigator.share) return await navigator.share({ title: document.title, url });
    await navigator.clipboard.writeText(url);
    showToast(messages.linkCopied);
  } catch (error) {
    // The clipboard is unavailable over plain HTTP. AbortError means that the diner cancelled.
    if (error.name !== "AbortError") window.prompt(messages.copyLink, url);
  }
}

/** A page restored by Back gets a new nonce, so that its next submission is not a duplicate. */
function renewFormNonces() {
  for (const input of document.querySelectorAll("input[name=nonce]")) input.value = Math.random();
}

document.documentElement.classList.add("has-script");
window.addEventListener("pageshow", renewFormNonces);
document.addEventListener("click", cancelRepeatedClick, { capture: true });
document.addEventListener("htmx:afterSwap", announceSwap);
document.addEventListener("htmx:responseError", showResponseError);
for (const eventName of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(eventName, () => showToast(messages.noConnection));
}
document.getElementById("share")?.addEventListener("click", shareLink);
document.getElementById("find-nearby-cities")?.addEventListener("click", submitWithPosition);
document.querySelectorAll("#use-position").forEach(initializePositionToggle);
