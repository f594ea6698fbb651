// Runs inside a page. Widgets keep their keys while the device, theme, fonts and labels change.
(() => {
  const keys = new Map();
  const keyOf = (node, kind) => `${kind}${keys.get(node) ?? keys.set(node, keys.size).get(node)}`;
  const words = (text) => text.replace(/\s+/g, " ").trim();
  const isIconFont = (element) => /icon|awesome|nucleo/i.test(getComputedStyle(element).fontFamily);
  const all = (selector) => [...document.querySelectorAll(selector)];

  function textNodes() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), nodes = [];
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (words(node.data) && !isIconFont(node.parentElement) && !node.parentElement.closest("script, style, textarea, option")) nodes.push(node);
    }
    return nodes;
  }

  function iconContent(element) {
    const style = getComputedStyle(element), glyph = getComputedStyle(element, "::before");
    if (element.tagName === "IMG") return element.naturalWidth > 8 && element.src;
    if (element.tagName === "svg") return element.innerHTML + style.transform;
    if (/icon|awesome|nucleo/i.test(glyph.fontFamily) && glyph.content.length === 3 && !words(element.textContent)) return glyph.content + glyph.fontFamily + style.transform;
    return isIconFont(element) && !element.children.length && words(element.textContent) && words(element.textContent) + style.transform;
  }

  function shownShare(element, box) {
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) || box.width < 4 || box.height < 6) return 0;
    const points = [[0.5, 0.5], [0.04, 0.2], [0.96, 0.2], [0.04, 0.8], [0.96, 0.8]];
    const onTop = points.filter(([x, y]) => {
      const top = document.elementFromPoint(box.x + x * box.width, box.y + y * box.height);
      return top && (element.contains(top) || top === element.parentElement);
    });
    return onTop.length / points.length;
  }

  function leaves() {
    const found = [];
    for (const node of textNodes()) {
      const range = document.createRange(), element = node.parentElement;
      range.setStart(node, node.data.search(/\S/));
      range.setEnd(node, node.data.trimEnd().length);
      const { textTransform } = getComputedStyle(element), text = words(node.data);
      const content = textTransform === "uppercase" ? text.toUpperCase() : textTransform === "capitalize" ? text.replace(/\b\w/g, (c) => c.toUpperCase()) : text;
      found.push({ node, element, kind: "text", content, box: range.getBoundingClientRect(), wrapped: range.getClientRects().length > 1 });
    }
    for (const element of all("body *")) {
      const content = iconContent(element);
      if (content) found.push({ node: element, element, kind: element.tagName === "IMG" ? "image" : "icon", content: `\0${content}`, box: element.getBoundingClientRect() });
    }
    for (const element of all("input:not([type=checkbox], [type=radio], [type=range], [type=color], [type=hidden])")) {
      const content = element.value || element.placeholder;
      if (content) found.push({ node: element, element, kind: "input", content, box: element.getBoundingClientRect() });
    }
    return found.map((leaf) => ({ ...leaf, shown: shownShare(leaf.element, leaf.box) })).filter((leaf) => leaf.shown);
  }

  function widgets() {
    const parts = leaves();
    const described = (node, kind, box, inner, whole) => ({ key: keyOf(node, kind), kind, content: inner.map((leaf) => leaf.content), edges: [box.left, box.top, box.right, box.bottom], whole });
    const isWhole = (leaf) => leaf.shown === 1 && !leaf.wrapped;
    const found = parts.map((leaf) => described(leaf.node, leaf.kind, leaf.box, [leaf], isWhole(leaf)));
    for (const [kind, selector] of [["button", "button, .btn, .button, .uk-button, .layui-btn"], ["row", "li, tr, .item, .list-group-item"]]) {
      for (const element of all(selector)) {
        const box = element.getBoundingClientRect(), inner = parts.filter((leaf) => element.contains(leaf.element));
        const least = kind === "row" ? 2 : 1;
        if (inner.length >= least && inner.length <= 6 && box.height < 120) found.push(described(element, kind, box, inner, inner.every(isWhole) && shownShare(element, box) > 0.5));
      }
    }
    return found;
  }

  function scrollTo(share) {
    const nodes = textNodes().filter((node) => node.parentElement.checkVisibility());
    window.d2faster.anchor ??= nodes[Math.floor(share * nodes.length)]?.parentElement;
    window.d2faster.anchor?.scrollIntoView({ block: "center", behavior: "instant" });
  }

  function setFont(family) {
    for (const element of [...textNodes().map((node) => node.parentElement), ...all("input")]) element.style.setProperty("font-family", family, "important");
  }

  // One digit, one letter, one more word, a mirrored icon or another icon.
  function makeLookAlikes(seed) {
    const random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
    const pick = (items) => items[Math.floor(random() * items.length)];
    const near = { a: "eo", c: "eo", e: "ac", o: "ae", n: "mh", m: "n", u: "v", t: "f", r: "n", s: "z", d: "b", p: "q", h: "b", 3: "8", 8: "36", 6: "58", 0: "89", 1: "74", 5: "6", 2: "7", 4: "1", 7: "1", 9: "8" };
    const parts = leaves(), glyphs = parts.filter((leaf) => leaf.kind === "icon" && leaf.element.tagName === "I");
    for (const { node, element, kind } of parts) {
      if (random() > 0.5) continue;
      if (kind === "text" && element.closest("button, .btn, .button") && random() < 0.3) node.data = node.data.trimEnd() + pick([" all", " as", " now"]);
      else if (kind === "text") {
        const letters = [...node.data], places = letters.flatMap((c, i) => (near[c] || /\p{sc=Han}/u.test(c) ? [i] : [])), at = pick(places);
        if (places.length) letters[at] = pick(near[letters[at]] ?? "日目大天人入王玉".replace(letters[at], ""));
        node.data = letters.join("");
      } else if (kind === "icon" && /left|right|prev|next/.test(element.getAttribute("class"))) Object.assign(element.style, { display: "inline-block", transform: "scaleX(-1)" });
      else if (element.tagName === "I" && glyphs.length && !words(element.textContent)) element.className = pick(glyphs).element.className;
    }
  }

  window.d2faster = { widgets, scrollTo, setFont, makeLookAlikes };
})();
