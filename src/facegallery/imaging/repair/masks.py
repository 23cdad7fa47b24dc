"""Reads masks, and moves them between a photo and its faces. True is hidden."""

import cv2
import numpy as np

from facegallery.core.errors import PhotoError
from facegallery.core.types import Face, Mask, Pixels
from facegallery.imaging import align, geometry
from facegallery.imaging.decode import Photo, decode


def read(data: bytes, photo: Photo) -> Mask:
    """Read a mask that is white, or painted on a transparent sheet, where the photo is hidden."""
    try:
        mask = decode(data)
        if (mask.width, mask.height) != (photo.width, photo.height):
            raise PhotoError(
                f"Its size is {mask.width} x {mask.height} pixels, but the photo's is "
                f"{photo.width} x {photo.height}."
            )
        if mask.observed is not None and not mask.observed.all():
            if not mask.observed.any() and np.ptp(mask.pixels):
                raise PhotoError("Its paint is more than half transparent. Use an opaque brush.")
            return mask.observed
        red, green, blue = cv2.split(mask.pixels)
    except PhotoError as error:
        raise PhotoError(f"The mask cannot be used. {error}") from error
    levels = np.maximum(np.maximum(red, green), blue)
    # Half of the brightest, since programs also write masks as 0 and 1.
    return np.asarray(levels > levels.max() // 2)


def square(side: int) -> Pixels:
    """Return a square structuring element."""
    return np.ones((side, side), np.uint8)


def grown(mask: Mask, by: int) -> Mask:
    """Return a mask widened by some pixels on every side."""
    return np.asarray(cv2.dilate(mask.view(np.uint8), square(2 * by + 1))).view(np.bool_)


def solid(mask: Mask) -> Mask:
    """Return the parts of a mask that are too thick for their neighbours to tell what was there."""
    reach = max(3, min(mask.shape) // 200)
    return grown(~grown(~mask, reach), reach)


def resized(mask: Mask, width: int, height: int) -> Mask:
    """Return a mask at another size."""
    same = cv2.resize(mask.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(same).view(np.bool_)


def on_face(mask: Mask, face: Face, photo: Photo) -> Pixels:
    """Return how much of each of a face's pixels is hidden, to 255, by a mask of any scale."""
    to_photo = geometry.scaling(photo.width / mask.shape[1], photo.height / mask.shape[0])
    matrix = geometry.compose(geometry.invert(face.to_photo), to_photo)
    return align.resample(mask.view(np.uint8) * np.uint8(255), matrix, len(face.pixels))


def on_photo(mask: Mask, face: Face, photo: Photo) -> Mask:
    """Return a mask of a face's pixels as a mask of its photo."""
    return align.resample(mask * np.uint8(255), face.to_photo, (photo.width, photo.height)) > 0
