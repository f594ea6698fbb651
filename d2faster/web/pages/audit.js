// The audit page: a row for each template.

import { ask, byId, cropUrl, element, say } from "./common.js";

const TONES = { unusable: "bad", lost: "bad", ambiguous: "warning", found: "good" };
const messages = new Map(); // of the last attempt to accept, by row

function toned(tag, text, tone) {
  const made = element(tag);
  say(made, text, tone);
  return made;
}

function cropLink(text, row, sighting) {
  const place = sighting && { screen: sighting.screen, box: sighting.box };
  return element("a", { href: `crop.html?${new URLSearchParams({ name: row.name, ...place })}` }, text);
}

async function accept(number, { screen, box }) {
  byId("rows").inert = true;
  try {
    messages.set(number, [(await ask(`templates/${number}`, { screen, box })).message, "good"]);
  } catch (error) {
    messages.set(number, [error.message, "bad"]);
  }
  await show();
  byId("rows").inert = false;
}

function figure(row, number, sighting) {
  // A new crop of one of several twins would be as ambiguous as the old one.
  const acceptable = sighting.status !== "ambiguous" && !sighting.identical;
  const button = acceptable && element("button", { onclick: () => accept(number, sighting) }, "Accept");
  const src = cropUrl(sighting.screen, sighting.box);
  return element(
    "figure",
    {},
    element("img", { className: "picture", loading: "lazy", src, alt: sighting.reason, title: sighting.reason }),
    element("figcaption", { className: "note" }, sighting.name),
    !row.needle && element("div", { className: "fields" }, button, cropLink("Adjust", row, sighting)),
  );
}

function tableRow(row, number) {
  return element(
    "tr",
    {},
    element("td", {}, toned("b", row.status, TONES[row.status])),
    element(
      "td",
      {},
      row.picture && element("img", { className: "picture", loading: "lazy", src: row.picture, alt: "The template" }),
      element("b", {}, row.name),
      row.transparent && !row.needle && element("p", { className: "note" }, "A new crop loses its transparency."),
      row.needle && element("p", { className: "note" }, "A needle is edited in openQA."),
    ),
    element(
      "td",
      {},
      element("div", { className: "figures" }, ...row.sightings.map((sighting) => figure(row, number, sighting))),
      element("p", {}, row.summary),
      !row.sightings.length && !row.needle && cropLink("Crop it again", row),
      messages.has(number) && toned("p", ...messages.get(number)),
    ),
  );
}

async function show() {
  try {
    const rows = await ask("templates");
    const counts = Object.keys(TONES).map((status) => [rows.filter((row) => row.status === status).length, status]);
    say(byId("totals"), counts.filter(([count]) => count).map((pair) => pair.join(" ")).join(", "));
    byId("rows").replaceChildren(...rows.map(tableRow));
  } catch (error) {
    say(byId("totals"), error.message, "bad");
  }
}

window.onpageshow = show; // also on coming back from the crop page
