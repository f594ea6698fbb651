"""JavaScript that tells how much of a web page a browser's capture shows, and what is at a point of it."""

# The capture's width in CSS pixels. Captures and taps both start at the visual viewport's corner,
# however it is zoomed or scrolled, but a capture also holds the scroll bar, which the visual viewport leaves out.
# Media queries count the bar. innerWidth does too, but on a phone it grows with the content, and pages overwrite it.
CAPTURE_WIDTH = """(() => {
    const content = (document.compatMode === "BackCompat" && document.body || document.documentElement).clientWidth;
    let bar = 0;
    while (bar < 200 && matchMedia(`(min-width: ${content + bar + 1}px)`).matches) bar++;
    return visualViewport.width + bar / visualViewport.scale;
})()"""

# Device pixels for each CSS pixel of the viewport, or null if the page is pinched or has overwritten the number.
PLAIN_PIXEL_RATIO = """visualViewport.scale === 1 && matchMedia(
    `(min-resolution: ${devicePixelRatio - 0.001}dppx) and (max-resolution: ${devicePixelRatio + 0.001}dppx)`
).matches ? devicePixelRatio : null"""

# A function of a point, in widths of the capture: whether a disabled control or a modal dialog's backdrop is there.
IS_BLOCKED = f"""point => {{
    const width = {CAPTURE_WIDTH};
    const x = visualViewport.offsetLeft + point[0] * width, y = visualViewport.offsetTop + point[1] * width;
    let element = document.elementFromPoint(x, y), inner;
    while ((inner = element?.shadowRoot?.elementFromPoint(x, y)) && inner !== element) element = inner;
    const box = element?.localName === "dialog" && element.getBoundingClientRect();
    return box ? x < box.left || x > box.right || y < box.top || y > box.bottom
               : !!element?.closest(":disabled:not(fieldset), [aria-disabled=true]");
}}"""
