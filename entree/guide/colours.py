"""Derives legible variants of a brand colour, by the contrast ratio of WCAG 2."""

import colorsys

# WCAG AA asks for 4.5. The margin covers a button's hover state, which is 12% paler.
MIN_CONTRAST = 5.0
# The background of each colour scheme in base.css on which `--brand` has the least contrast.
LIGHT_BACKGROUND, DARK_BACKGROUND = "#eeebe1", "#352e17"
_LIGHTNESS_STEP = 0.005


def compute_contrast(first: str, second: str) -> float:
    """Return the contrast ratio, from 1 to 21, of two colours in the form "#rrggbb"."""
    darker, lighter = sorted(map(_compute_luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


def adjust_colour(colour: str, background: str) -> str:
    """Change the lightness of `colour` by the least that gives `MIN_CONTRAST` on `background`."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*_parse_colour(colour))
    step = -_LIGHTNESS_STEP if _compute_luminance(background) > 0.5 else _LIGHTNESS_STEP
    while compute_contrast(colour, background) < MIN_CONTRAST:
        lightness = min(max(lightness + step, 0), 1)
        channels = colorsys.hls_to_rgb(hue, lightness, saturation)
        colour = "#" + bytes(round(channel * 255) for channel in channels).hex()
    return colour


def _parse_colour(colour: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(colour.removeprefix("#"))]


def _compute_luminance(colour: str) -> float:
    red, green, blue = (
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
        for channel in _parse_colour(colour)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
