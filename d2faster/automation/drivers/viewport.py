"""How much of a web page a browser's capture shows."""

# JavaScript for the capture's width in CSS pixels. Captures and taps both start at the visual viewport's corner,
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
