import { load } from "./web/digits.js";

// The training digits fill the height of 32 by 32 pixels, and each input counts the ink in 4 by 4 of them.
const SIDE = 32;
const CELL = 4;
const PEN = 5;
const WIDEST = 22;

const canvas = document.querySelector("canvas");
const answer = document.querySelector("output");
const model = await load();
let strokes = [];

function paint(context, width, place = (point) => point) {
  context.reset();
  Object.assign(context, { lineWidth: width, lineCap: "round", lineJoin: "round" });
  for (const stroke of strokes) {
    context.beginPath();
    for (const point of [stroke[0], ...stroke]) context.lineTo(...place(point));
    context.stroke();
  }
}

function image() {
  const ranges = [0, 1].map((axis) => strokes.flat().map((point) => point[axis]));
  const [[left, right], [top, bottom]] = ranges.map((values) => [Math.min(...values), Math.max(...values)]);
  const tall = (SIDE - PEN) / Math.max(bottom - top, 1);
  const wide = Math.min(tall, (WIDEST - PEN) / Math.max(right - left, 1));
  const context = new OffscreenCanvas(SIDE, SIDE).getContext("2d");
  paint(context, PEN, ([x, y]) => [SIDE / 2 + (x - (left + right) / 2) * wide, SIDE / 2 + (y - (top + bottom) / 2) * tall]);

  const { data } = context.getImageData(0, 0, SIDE, SIDE);
  const cells = new Float32Array((SIDE / CELL) ** 2);
  for (let i = 0; i < SIDE * SIDE; ++i) {
    cells[Math.floor(i / SIDE / CELL) * (SIDE / CELL) + Math.floor((i % SIDE) / CELL)] += data[4 * i + 3] / 255;
  }
  return cells;
}

function extend(event) {
  strokes.at(-1).push([event.offsetX, event.offsetY]);
  paint(canvas.getContext("2d"), 24);
  const { scores } = model.run({ image: image() });
  answer.value = scores.indexOf(Math.max(...scores));
}

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  strokes.push([]);
  extend(event);
};
canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && extend(event);
document.querySelector("button").onclick = () => {
  strokes = [];
  canvas.getContext("2d").reset();
  answer.value = "";
};
