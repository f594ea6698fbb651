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
