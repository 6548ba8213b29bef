"""Re-encodes uploaded images: upright, resized, in sRGB, and with no metadata."""

import hashlib
import io
from contextlib import suppress
from typing import IO, Any

from django.core.exceptions import ValidationError
from PIL import Image, ImageCms, ImageOps

MAX_MEGAPIXELS = 64
PHOTO_SIZE, THUMBNAIL_SIZE, LOGO_SIZE = (1400, 1400), (216, 216), (720, 180)
_INPUT_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF")
_JPEG_OPTIONS = {"quality": 80, "optimize": True, "progressive": True}


def convert_photo(file: IO[bytes]) -> dict[str, Any]:
    """Return the `Photo` columns for the image in `file`, or raise `ValidationError`."""
    decoded = _decode_image(file, PHOTO_SIZE)
    image = Image.alpha_composite(Image.new("RGBA", decoded.size, "white"), decoded).convert("RGB")
    large = _encode_image(image, "JPEG", **_JPEG_OPTIONS)
    thumbnail = _encode_image(ImageOps.fit(image, THUMBNAIL_SIZE), "JPEG", **_JPEG_OPTIONS)
    return {"key": _compute_key(large), "large": large, "thumbnail": thumbnail}


def convert_logo(file: IO[bytes]) -> dict[str, Any]:
    """Return the logo columns of `SiteSettings` for `file`, or raise `ValidationError`."""
    image = _decode_image(file, LOGO_SIZE)
    content = _encode_image(image, "PNG", optimize=True)
    return {
        "logo": content,
        "logo_key": _compute_key(content),
        "logo_width": image.width,
        "logo_height": image.height,
    }


def _decode_image(file: IO[bytes], max_size: tuple[int, int]) -> Image.Image:
    """Return the pixels of `file` as RGBA, scaled down to fit `max_size`."""
    too_large = ValidationError(f"The image has more than {MAX_MEGAPIXELS} megapixels.")
    try:
        with Image.open(file, formats=_INPUT_FORMATS) as source:
            if source.width * source.height > MAX_MEGAPIXELS * 10**6:
                raise too_large
            source.draft(None, (max(max_size), max(max_size)))  # decodes a JPEG at a lower scale
            image = ImageOps.exif_transpose(source)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:
        raise ValidationError("This is not a complete JPEG, PNG, WebP or AVIF image.") from error
    image = _convert_to_srgb(image).convert("RGBA")
    image.thumbnail(max_size, Image.Resampling.LANCZOS)
    image.info.clear()  # Pillow would write some of it, such as a comment, to the new file
    return image


def _convert_to_srgb(image: Image.Image) -> Image.Image:
    """Apply the embedded colour profile, such as a phone's Display P3, if it is usable."""
    if image.mode == "I;16":  # `convert` would clip these values to 255
        return image.point(lambda value: value / 257)
    if profile := image.info.get("icc_profile"):
        mode = "RGBA" if image.has_transparency_data else "RGB"
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
                or image
            )
    return image


def _encode_image(image: Image.Image, image_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def _compute_key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
