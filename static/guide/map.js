// The map in `details.map`. Leaflet, the pins and the tiles are requested only once it is opened.

const MAX_MARKER_COUNT = 30; // more pins are drawn on a canvas
const MAX_NAMED_COUNT = 10; // more names would cover the map
const MAX_FIT_ZOOM = 18;

const details = document.querySelector("details.map");
const { dataset } = details;
const isScreen = details.matches(".screen-map > *");
const partialHint = details.querySelector("[data-partial]");
let leafletPromise;
let map;
let latestUrl;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function loadResource(tag, properties) {
  return new Promise((onload, onerror) =>
    document.head.append(createElement(tag, { ...properties, onload, onerror })),
  );
}

/** Show only the child of `details` whose `data-state` is `state`, and return it. */
function showState(state) {
  for (const child of details.querySelectorAll("[data-state]")) child.hidden = child.dataset.state !== state;
  return details.querySelector(`[data-state=${state}]`);
}

/** Leaflet treats strings as HTML, so all text is passed as elements. */
function createLayer(pin, pinCount) {
  const popup = createElement("div", {}, createElement("a", { href: pin.url }, pin.name), pin.details);
  if (pinCount > MAX_MARKER_COUNT) {
    const style = getComputedStyle(details);
    const [fillColor, color] = ["--brand", "--card"].map((name) => style.getPropertyValue(name));
    return L.circleMarker(pin.position, { radius: 6, weight: 1, fillOpacity: 1, fillColor, color, url: pin.url }).bindPopup(popup);
  }
  const className = pin.is_muted ? "pin muted" : "pin";
  const icon = L.divIcon({ className, iconSize: [26, 26], html: createElement("span", {}, pin.label ?? "") });
  const title = pin.label ? `${pin.label}. ${pin.name}` : pin.name;
  const marker = L.marker(pin.position, { icon, title, zIndexOffset: pin.is_muted ? 0 : 1000 });
  if (pinCount <= MAX_NAMED_COUNT) {
    marker.bindTooltip(createElement("span", {}, pin.name), { permanent: true, pane: "shadowPane", direction: "bottom", offset: [0, 8] });
  }
  return marker.bindPopup(popup);
}

/** Hide each name that overlaps an earlier pin or its name. */
function hideOverlappingNames(layers) {
  const boxes = [];
  for (const layer of layers.filter((layer) => layer.getTooltip())) {
    const label = layer.getTooltip().getElement();
    const box = label.getBoundingClientRect();
    const overlaps = boxes.some((b) => b.left < box.right && box.left < b.right && b.top < box.bottom && box.top < b.bottom);
    label.style.visibility = overlaps ? "hidden" : "";
    if (!overlaps) boxes.push(box);
    boxes.push(layer.getElement().getBoundingClientRect());
  }
}

/** Replace the pins of `group` with those within the map's bounds. A pin that stays keeps its popup. */
async function refreshPins(group, url) {
  const bounds = map.getBounds().toBBoxString();
  const boundedUrl = new URL(url, location);
  boundedUrl.searchParams.set("bounds", bounds);
  const data = await fetch(boundedUrl).then((response) => response.json()).catch(() => null);
  if (!data || bounds !== map?.getBounds().toBBoxString()) return;
  const missingPins = new Map(data.pins.map((pin) => [pin.url, pin]));
  for (const layer of group.getLayers()) {
    if (!missingPins.delete(layer.options.url) && !layer.isPopupOpen()) group.removeLayer(layer);
  }
  for (const pin of missingPins.values()) group.addLayer(createLayer(pin, Infinity));
  partialHint.hidden = !data.is_partial;
}

function drawMap({ pins, is_partial: isPartial, tile_url: tileUrl, credits }, pinsUrl) {
  partialHint.hidden = !isPartial;
  map?.remove();
  map = undefined;
  if (!pins.length) return showState("empty");
  map = L.map(showState("ready"), { maxZoom: 19, zoomSnap: 0.5, zoomControl: false, scrollWheelZoom: false, renderer: L.canvas({ tolerance: 6 }) });
  map.fitBounds(pins.map((pin) => pin.position), { padding: [64, 64], maxZoom: MAX_FIT_ZOOM, animate: false });
  L.control.zoom({ zoomInTitle: dataset.zoomIn, zoomOutTitle: dataset.zoomOut }).addTo(map);
  L.control.scale({ imperial: false, position: "topright" }).addTo(map);
  map.attributionControl.setPrefix("Leaflet");
  for (const { text, url } of credits) {
    map.attributionControl.addAttribution(createElement(url ? "a" : "span", url ? { href: url, target: "_blank" } : {}, text).outerHTML);
  }
  // Tile servers identify a site by its origin. The path may hold a visit's token.
  if (tileUrl) L.tileLayer(tileUrl, { maxZoom: 19, referrerPolicy: "strict-origin" }).addTo(map);
  const layers = pins.map((pin) => createLayer(pin, pins.length));
  const group = L.layerGroup(layers).addTo(map);
  if (isPartial) map.on("moveend", () => refreshPins(group, pinsUrl));
  hideOverlappingNames(layers);
  map.on("zoomend", () => hideOverlappingNames(layers));
  map.on("popupopen", () => (details.querySelector(".leaflet-popup-close-button").ariaLabel = dataset.close));
}

async function updateMap() {
  if (!details.open) return;
  const url = (latestUrl = (dataset.pinsUrl || `${location.pathname}pins.json`) + (isScreen ? location.search : ""));
  leafletPromise ??= Promise.all([
    loadResource("script", { src: dataset.leafletUrl }),
    ...dataset.styleUrls.split(" ").map((href) => loadResource("link", { rel: "stylesheet", href })),
  ]);
  try {
    const [response] = await Promise.all([fetch(url), leafletPromise]);
    const data = await response.json();
    if (url === latestUrl) drawMap(data, url);
  } catch {
    leafletPromise = undefined;
    showState("failed");
  }
}

details.addEventListener("toggle", async () => {
  await updateMap();
  if (details.open) details.scrollIntoView({ block: "nearest" });
});
if (isScreen) document.addEventListener("htmx:afterSettle", updateMap);
