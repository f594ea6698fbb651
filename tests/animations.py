"""Things that move, as web pages have them. Each has one element of class x."""

KEYFRAMES = """<style>
@keyframes turn { to { rotate: 360deg } }
@keyframes pulse { 50% { scale: .4; opacity: .15 } }
@keyframes blink { 50%, to { visibility: hidden } }
@keyframes fade { 50% { opacity: .1 } }
@keyframes dash { 0% { stroke-dasharray: 4 200 } 50% { stroke-dasharray: 95 200; stroke-dashoffset: -20 }
                  to { stroke-dasharray: 95 200; stroke-dashoffset: -122 } }
.x { display: inline-block; margin: 40px } svg.x { width: 40px; height: 40px }
</style>"""
TURNING = "animation: turn 1s linear infinite"
RING = "width: 32px; height: 32px; border-radius: 50%; border: 4px solid"
SVG = '<svg class=x viewBox="-25 -25 50 50" fill=none stroke=currentColor stroke-width=4 style="{}">{}</svg>'
SPOKES = "".join(f'<path d="M0 10v12" transform="rotate({30 * n})" opacity={(n + 1) / 12} />' for n in range(12))
DOTS = "".join(f'<circle cy=18 r={1 + n / 2} transform="rotate({45 * n})" fill=#888 stroke=none />' for n in range(8))
ANIMATIONS = {
    "ring on a track": f"<i class=x style='{RING} #8883; border-top-color: #1a73e8; {TURNING}'></i>",
    "open ring": f"<i class=x style='{RING} #1a73e8; border-top-color: transparent; {TURNING}'></i>",
    "quarter ring": f"<i class=x style='{RING} transparent; border-top-color: #e8731a; {TURNING}'></i>",
    "growing arc": SVG.format(TURNING, '<circle r=20 stroke=#1a73e8 style="animation: dash 1.4s -.6s infinite" />'),
    "spokes": SVG.format("animation: turn 1s steps(12) infinite", SPOKES),
    "dots": SVG.format(TURNING, DOTS),
    "hourglass": SVG.format(TURNING, '<path d="M-12-18h24l-24 36h24z" />'),
    "pulsing dot": "<i class=x style='border: 14px solid #e33; border-radius: 50%; animation: pulse 1s infinite'></i>",
    "blinking words": "<b class=x style='animation: blink 1s steps(1) infinite'>Recording</b>",
    "fading words": "<b class=x style='animation: fade 1.5s infinite'>Connecting</b>",
    "ring with words": f"<p class=x><i style='display: inline-block; vertical-align: middle; {RING} #1a73e8; "
    f"border-top-color: transparent; {TURNING}'></i> Please wait</p>",
}
