// Draws the data of street_map.py with Leaflet. A user's text is only ever set as text.
(() => {
  const data = JSON.parse(document.getElementById("map-data").textContent);
  const frame = document.getElementById("map");
  const map = L.map(frame, {
    crs: data.in_degrees ? L.CRS.EPSG3857 : L.CRS.Simple,
    minZoom: data.in_degrees ? 1 : -16,
    maxZoom: data.in_degrees ? 18 : 1,
    zoomSnap: 0.25,
    // The wheel and one finger scroll the page. Two fingers move the map.
    scrollWheelZoom: false,
    dragging: !matchMedia("(pointer: coarse)").matches,
    zoomAnimation: false,
    fadeAnimation: false,
  });
  map.attributionControl.setPrefix("Leaflet");
  L.control.scale({ imperial: false }).addTo(map);
  const showAll = () => map.fitBounds(data.bounds, { padding: [18, 18], animate: false });
  showAll();

  const line = (points, style) =>
    L.polyline(points, { interactive: false, smoothFactor: 0.3, ...style }).addTo(map);
  const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

  line(data.roads, { color: "#b4b4b4", weight: 1, className: "roads" });
  const shades = ["#aebcc6", "#748b9b", "#3b5160"].map((color, shade) =>
    line(data.cells[shade].map((cell) => [cell, cell]), { color, opacity: 0.8, className: "cells" }),
  );
  for (const corridor of data.corridors) {
    line(corridor.line, { color: "#fff", weight: 7 });
    line(corridor.line, { color: "#0072b2", weight: 4, className: "corridor" });
  }
  for (const place of data.places) {
    const style = { radius: data.radius, color: "#b34700", weight: 1.5, interactive: false };
    L.circle(place.at, style).addTo(map);
  }

  const pins = [...data.corridors, ...data.places].map((one) => {
    const kind = one.line ? "corridor" : "place";
    const icon = L.divIcon({ html: element("span", one.rank), className: `pin ${kind}`, iconSize: [24, 24] });
    const title = `${one.line ? "Corridor" : "Place"} ${one.rank}: ${one.name}`;
    const leader = line([], { color: "#333", weight: 1 });
    const marker = L.marker(one.at, { icon, title }).addTo(map);
    marker.bindPopup(element("p", `${title}. ${one.about}`), { maxWidth: 240 });
    marker.getElement().setAttribute("aria-label", title);
    return { at: L.latLng(one.at), rank: one.rank, isCorridor: Boolean(one.line), marker, leader };
  });
  pins.sort((a, b) => a.rank - b.rank);

  // Each pin takes the nearest free spot on a spiral around its place, with a line back to it.
  // A corridor's stands aside, to leave its line in view. One with no room shows on zooming in.
  const [APART, FURTHEST, ALWAYS_SHOWN] = [27, 55, 5];
  function redraw() {
    const taken = [];
    const frameOf = map.getPixelBounds();
    const inner = L.bounds(frameOf.min.add([14, 14]), frameOf.max.subtract([14, 14]));
    for (const pin of pins) {
      const own = map.project(pin.at);
      const isFree = (spot) =>
        taken.every((other) => Math.max(Math.abs(other.x - spot.x), Math.abs(other.y - spot.y)) >= APART) &&
        (inner.contains(spot) || !inner.contains(own));
      const spiral = (step) =>
        own.add(L.point(Math.cos(2.4 * step), Math.sin(2.4 * step)).multiplyBy(7 * Math.sqrt(step)));
      let step = pin.isCorridor ? 10 : 0;
      while (step < 1000 && !isFree(spiral(step))) step++;
      const spot = spiral(step);
      const isShown = pin.rank <= ALWAYS_SHOWN || spot.distanceTo(own) <= FURTHEST;
      if (isShown) taken.push(spot);
      pin.marker.setLatLng(map.unproject(spot)).getElement().style.display = isShown ? "" : "none";
      pin.leader.setLatLngs(isShown ? [pin.at, map.unproject(spot)] : []);
    }
    const metres = map.distance(map.getCenter(), map.containerPointToLatLng(map.getSize().divideBy(2).add([100, 0])));
    for (const shade of shades) shade.setStyle({ weight: Math.max(3, (70 * data.cell) / metres) });
  }
  map.on("zoomend resize", redraw);
  redraw();

  document.getElementById("map-all").addEventListener("click", () => (showAll(), redraw()));
  const streets = L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", {
    attribution: "© OpenStreetMap contributors",
    referrerPolicy: "origin",
    opacity: 0.7,
  });
  document.getElementById("map-streets")?.addEventListener("change", (event) =>
    event.target.checked ? streets.addTo(map) : streets.remove(),
  );

  // Paper has a size of its own, which the map has to take before the page is laid out for it.
  for (const [event, isPrinting] of [["beforeprint", true], ["afterprint", false]]) {
    addEventListener(event, () => {
      frame.classList.toggle("on-paper", isPrinting);
      map.invalidateSize({ animate: false });
      showAll();
      redraw();
    });
  }
})();
