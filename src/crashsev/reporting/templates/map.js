// Zoom and pan the map, and open every closed section for printing.
const map = document.getElementById("map");
if (map) {
  const svg = map.querySelector("svg"), scale = map.querySelector(".scale");
  const whole = svg.getAttribute("viewBox").split(" ").map(Number);
  let [x, y, width, height] = whole;
  const draw = () => {
    svg.setAttribute("viewBox", [x, y, width, height].join(" "));
    svg.style.setProperty("--unit", width / svg.clientWidth);
    const across = width * map.dataset.cell, metres = 10 ** Math.floor(Math.log10(across / 3));
    scale.style.width = `${(100 * metres) / across}%`;
    scale.textContent = metres >= 1000 ? `${metres / 1000} km` : `${metres} m`;
  };
  // About a point, given as shares of the width and the height. A factor of 0 shows it all.
  const zoom = (factor, across = 0.5, down = 0.5) => {
    if (!factor) [x, y, width, height] = whole;
    else if (width * factor >= 8 && width * factor <= 4 * whole[2]) {
      x += across * width * (1 - factor);
      y += down * height * (1 - factor);
      width *= factor;
      height *= factor;
    }
    draw();
  };
  const zoomAt = (event, factor) => {
    const box = svg.getBoundingClientRect();
    event.preventDefault();
    zoom(factor, (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  };
  for (const button of map.querySelectorAll("button")) {
    button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
  }
  svg.addEventListener("dblclick", (event) => zoomAt(event, 0.5));
  svg.addEventListener("wheel", (event) => zoomAt(event, event.deltaY < 0 ? 0.8 : 1.25));
  let last = null;
  svg.addEventListener("pointerdown", (event) => {
    last = event;
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("lostpointercapture", () => (last = null));
  svg.addEventListener("pointermove", (event) => {
    if (!last) return;
    x -= ((event.clientX - last.clientX) * width) / svg.clientWidth;
    y -= ((event.clientY - last.clientY) * width) / svg.clientWidth;
    last = event;
    draw();
  });
  addEventListener("resize", draw);
  draw();
}
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details:not(.analyst)")) details.open = true;
});
