// The crop page. Boxes are [x, y, width, height] in the screen's pixels.

import { ask, byId, cropUrl, element, say } from "./common.js";

const [picture, stage, chooser, message] = ["screen", "stage", "screens", "message"].map(byId);
const boxInputs = [...byId("box").querySelectorAll("input")];
const given = new URLSearchParams(location.search);
const MAX_OTHER_SCREENS = 12;
let box = null;
let dragStart = null;
let trial = 0; // answers to an earlier one are dropped

const crop = () => ({ screen: chooser.selectedIndex, box });
const size = () => [picture.naturalWidth, picture.naturalHeight];
const clamp = (value, low, high) => Math.min(Math.max(Math.round(value), low), high);
const places = (count) => (count === 1 ? "1 match" : `${count || "no"} matches`);
const complain = (error) => say(message, error.message, "bad");

function place(outline, values) {
  const [left, top, width, height] = values.map((value, index) => `${(100 * value) / size()[index % 2]}%`);
  Object.assign(outline.style, { left, top, width, height });
  return outline;
}

function select(values) {
  box = values;
  trial += 1;
  byId("selection").hidden = !box;
  byId("preview").hidden = byId("replace").hidden = true;
  byId("save").disabled = !box;
  byId("matches").replaceChildren();
  byId("others").replaceChildren();
  boxInputs.forEach((input, index) => (input.value = box?.[index] ?? ""));
  say(byId("verdict"), "Drag a box around a control, with a few pixels of margin.");
  say(message, "");
  if (box) place(byId("selection"), box);
}

function selectTyped(values) {
  const [x, y] = size().map((side, axis) => clamp(values[axis], 0, side - 1));
  select([x, y, clamp(values[2], 1, size()[0] - x), clamp(values[3], 1, size()[1] - y)]);
  return tryCrop();
}

async function tryCrop() {
  const [own, tried] = [trial, crop()];
  Object.assign(byId("preview"), { src: cropUrl(tried.screen, box), hidden: false });
  say(byId("verdict"), "Looking…");
  const here = await ask("try", { ...tried, on: tried.screen });
  if (own !== trial) return;
  byId("matches").replaceChildren(...here.boxes.map((match) => place(element("div"), match)));
  byId("save").disabled = here.flat;
  if (here.flat) return say(byId("verdict"), "Flat: it is one colour, so there is nothing to recognise.", "bad");
  if (here.count === 1) say(byId("verdict"), "Unique: 1 match on this screen.", "good");
  else say(byId("verdict"), `Ambiguous: ${places(here.count)}. Take in more, or find it by a relation.`, "warning");
  for (const other of [...chooser.options].filter((option) => !option.selected).slice(-MAX_OTHER_SCREENS)) {
    const there = await ask("try", { ...tried, on: other.index });
    if (own !== trial) return;
    byId("others").append(element("li", {}, `${other.text}: ${places(there.count)}`));
  }
}

function pointOf(event) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return size().map((side, axis) => clamp(shares[axis] * side, 0, side));
}

function zoom() {
  const [[width, height], room] = [size(), byId("viewport").getBoundingClientRect()];
  const fit = Math.min((room.width - 34) / width, (room.height - 34) / Math.min(height, 3 * width), 2);
  const factor = Number(byId("zoom").value) || fit;
  stage.style.width = `${width * factor}px`;
  stage.classList.toggle("enlarged", factor >= 2);
}

async function show(number) {
  select(null);
  chooser.selectedIndex = number;
  stage.inert = true; // a box on the old picture would be cut from the new one
  picture.src = `screens/${number}`;
  await new Promise((resolve, reject) => {
    picture.onload = resolve;
    picture.onerror = () => reject(new Error("The screen could not be loaded."));
  });
  stage.inert = false;
  zoom();
}

async function load(number) {
  const { names, live, folder } = await ask("screens");
  chooser.replaceChildren(...names.map((name) => element("option", {}, name)));
  byId("live").hidden = !live;
  byId("folder").textContent = folder;
  await show(number ?? (live ? names.length - 1 : 0));
}

async function save(replace) {
  byId("replace").hidden = true;
  try {
    say(message, (await ask("save", { ...crop(), name: byId("name").value, replace })).message, "good");
  } catch (error) {
    complain(error);
    byId("replace").hidden = error.status !== 409;
  }
}

async function start() {
  await load(given.has("screen") ? Number(given.get("screen")) : undefined);
  byId("back").hidden = !given.has("name");
  byId("name").value = given.get("name") ?? "";
  if (given.has("box")) await selectTyped(given.get("box").split(",").map(Number));
}

stage.onpointerdown = (event) => {
  if (event.button) return;
  stage.setPointerCapture(event.pointerId);
  dragStart = pointOf(event);
  select(null);
};
stage.onpointermove = (event) => {
  if (!dragStart) return;
  const [[left, top], [x, y]] = [dragStart, pointOf(event)];
  select(x === left || y === top ? null : [Math.min(left, x), Math.min(top, y), Math.abs(x - left), Math.abs(y - top)]);
};
stage.onlostpointercapture = () => {
  dragStart = null;
  if (!box) return;
  byId("name").focus({ preventScroll: true });
  tryCrop().catch(complain);
};
byId("box").onchange = () => {
  if (boxInputs.every((input) => input.value)) selectTyped(boxInputs.map((input) => input.valueAsNumber)).catch(complain);
};
byId("live").onclick = async ({ target }) => {
  if (!target.dataset.delay) return;
  say(message, "Capturing…");
  await ask("capture", { delay: Number(target.dataset.delay) }).then(({ screen }) => load(screen)).catch(complain);
};
byId("form").onsubmit = (event) => {
  event.preventDefault();
  save(false);
};
byId("replace").onclick = () => save(true);
byId("name").oninput = () => (byId("replace").hidden = true);
chooser.onchange = () => show(chooser.selectedIndex).catch(complain);
byId("zoom").onchange = window.onresize = zoom;
start().catch(complain);
