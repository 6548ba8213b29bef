// Firefox ignores the `ping` attribute, so where scripts run, a beacon replaces it.

for (const link of document.querySelectorAll("a[ping]")) {
  const url = link.getAttribute("ping");
  link.removeAttribute("ping");
  link.addEventListener("click", () => navigator.sendBeacon(url));
  link.addEventListener("auxclick", ({ button }) => button === 1 && navigator.sendBeacon(url));
}
