// What both pages need.

export const byId = (id) => document.getElementById(id);

/** Strings among the children stay text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Gets JSON, or with a body posts it. A refusal is thrown, with its status. */
export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post).catch(() => {
    throw new Error("d2faster does not answer. Start it again, and open the address that it prints.");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const cropUrl = (screen, box) => `screens/${screen}?${box.map((value) => `box=${value}`).join("&")}`;

export function say(place, text, tone = "") {
  place.textContent = text;
  place.dataset.tone = tone;
}
