"use strict";

const FOLDED_ROWS = 12;
const MOST_ZOOM = 64;

// A cell is sorted by its first number, or else by its text. Cells without a figure come last.
function sortKey(cell) {
  const number = cell.textContent.trim().match(/^-?[\d,]*\.?\d+(e[-+]?\d+)?/);
  return cell.tagName === "TD" && number ? parseFloat(number[0].replaceAll(",", "")) : cell.textContent;
}

function sortRows(table, column, sign) {
  const keyed = [...table.tBodies[0].rows].map((row) => [sortKey(row.cells[column]), row]);
  keyed.sort(([one], [other]) => {
    if (typeof one !== typeof other) return typeof one === "number" ? -1 : 1;
    return sign * (typeof one === "number" ? one - other : one.localeCompare(other, undefined, { numeric: true }));
  });
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

function button(text, action) {
  return Object.assign(document.createElement("button"), { type: "button", textContent: text, onclick: action });
}

function enhanceTable(table) {
  const count = table.tBodies[0].rows.length;
  const heads = [...table.tHead.rows[0].cells];
  if (count > 2 && !table.classList.contains("matrix")) {
    heads.forEach((head, column) => {
      head.replaceChildren(button(head.textContent || "name", () => {
        const rising = head.getAttribute("aria-sort") !== "ascending";
        heads.forEach((each) => each.removeAttribute("aria-sort"));
        head.setAttribute("aria-sort", rising ? "ascending" : "descending");
        sortRows(table, column, rising ? 1 : -1);
      }));
    });
  }
  if (count > FOLDED_ROWS + 3 && !table.classList.contains("matrix")) {
    const toggle = () => {
      fold.textContent = table.classList.toggle("folded") ? `Show all ${count} rows` : "Show fewer rows";
    };
    const fold = button("", toggle);
    fold.className = "fold";
    table.parentElement.after(fold);
    toggle();
  }
}

function bytes(base64) {
  return Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
}

// A layer's place in its table for each pixel, and its picture.
async function decode(layer, [height, width]) {
  const stream = new Blob([bytes(layer.index)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const index = new Uint16Array(await new Response(stream).arrayBuffer());
  const colours = bytes(layer.colours);
  const pixels = new ImageData(width, height);
  index.forEach((place, pixel) => {
    if (!place) return;
    pixels.data.set(colours.subarray(3 * place - 3, 3 * place), 4 * pixel);
    pixels.data[4 * pixel + 3] = 255;
  });
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return { index, labels: layer.labels, picture: canvas.toDataURL() };
}

// The longest round length that is at most `most`.
function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((factor) => factor * power <= most);
}

function enhanceMap(figure) {
  const data = JSON.parse(figure.querySelector("script").textContent);
  const [svg, image, choice, readout, scale] = ["svg", "image", "select", "output", ".scale"].map((each) => figure.querySelector(each));
  const view = svg.viewBox.baseVal;
  const { width, height } = view;
  const decoded = [];
  const hint = "Point at the map, or tap it, to read a value.";
  let shown = null;
  let grip = null;

  async function show() {
    const number = choice.selectedIndex;
    const layer = await (decoded[number] ??= decode(data.layers[number], data.shape));
    if (number !== choice.selectedIndex) return;
    shown = layer;
    image.setAttribute("href", layer.picture);
    svg.setAttribute("aria-label", choice.value);
    figure.querySelectorAll("figcaption").forEach((caption, own) => { caption.hidden = own !== number; });
    readout.textContent = hint;
  }

  function look(x, y, zoom) {
    view.width = width / zoom;
    view.height = height / zoom;
    view.x = Math.min(Math.max(x, 0), width - view.width);
    view.y = Math.min(Math.max(y, 0), height - view.height);
    svg.classList.toggle("zoomed", zoom > 1);
    if (!data.length) return;
    const across = view.width * data.length;
    const length = roundLength(across / 4);
    const inKilometres = data.unit === "m" && length >= 1000;
    const figures = (inKilometres ? length / 1000 : length).toLocaleString("en", { maximumSignificantDigits: 1 });
    scale.textContent = `${figures} ${inKilometres ? "km" : data.unit}`;
    scale.style.width = `${100 * length / across}%`;
    scale.hidden = false;
  }

  function zoomBy(factor, { x, y } = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
    const zoom = Math.min(Math.max(factor * width / view.width, 1), MOST_ZOOM);
    const shrink = width / zoom / view.width;
    look(x - (x - view.x) * shrink, y - (y - view.y) * shrink, zoom);
  }

  function placeOf(event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  }

  function read(event) {
    const { x, y } = placeOf(event);
    if (!shown || x < 0 || x >= width || y < 0 || y >= height) return;
    const [rows, columns] = data.shape;
    const place = shown.index[Math.floor(y / height * rows) * columns + Math.floor(x / width * columns)];
    const value = Object.assign(document.createElement("strong"), { dir: "auto" });
    value.textContent = place ? shown.labels[place - 1] : "no value";
    readout.replaceChildren(value, event.target.dataset.zone ? ` · ${event.target.dataset.zone}` : "");
  }

  svg.onpointerdown = (event) => { grip = placeOf(event); read(event); };
  svg.onpointermove = (event) => {
    if (grip && event.buttons) {
      const { x, y } = placeOf(event);
      look(view.x + grip.x - x, view.y + grip.y - y, width / view.width);
    }
    read(event);
  };
  svg.onpointerup = svg.onpointerleave = () => { grip = null; };
  svg.ondblclick = (event) => zoomBy(2, placeOf(event));
  // The wheel alone scrolls the page, as a reader expects. A pinch on a touchpad comes with the control key.
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-Math.min(Math.max(event.deltaY, -50), 50) / 100), placeOf(event));
  }, { passive: false });
  figure.querySelectorAll("[data-zoom]").forEach((each) => { each.onclick = () => zoomBy(Number(each.dataset.zoom)); });
  figure.querySelectorAll("[data-shows]").forEach((box) => {
    box.onchange = () => { svg.getElementById(box.dataset.shows).style.display = box.checked ? "" : "none"; };
    box.onchange();
  });
  choice.onchange = show;
  figure.querySelector(".controls").hidden = false;
  look(0, 0, 1);
  show();
}

document.querySelectorAll("table").forEach(enhanceTable);
document.querySelectorAll("#map").forEach(enhanceMap);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => { part.open = true; }));
