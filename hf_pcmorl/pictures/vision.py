"""From pixels to features, through a frozen pretrained vision encoder."""

import io
import math
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor
from transformers import AutoModel

from ..backbones.projections import through_onednn
from ..errors import InputError
from ..fetching import pinned, pretrained
from ..quiet import quiet_transformers
from .picture import Picture, as_picture, require_files

_MOST_ASPECT = 50  # a processor scales the short side up, so a thin strip would become huge
# Not all that Pillow knows: it hands PostScript, which is a program, to Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "AVIF", "TIFF", "JPEG2000")


def open_picture(source: Any) -> Image.Image:
    """A picture in RGB, as a viewer shows it: turned as its EXIF says, and on white where it is transparent."""
    picture = as_picture(source, 1)
    require_files([picture])
    content: Any = io.BytesIO(picture.content) if isinstance(picture.content, bytes) else picture.content
    try:
        is_open = isinstance(content, Image.Image)
        with nullcontext(content) if is_open else Image.open(content, formats=_FORMATS) as opened:
            image = ImageOps.exif_transpose(opened)
    except UnidentifiedImageError:
        raise InputError(f"cannot read {picture.label}: it is damaged, or in no known picture format") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read {picture.label}: {error}") from None
    if max(image.size) > _MOST_ASPECT * min(image.size) or not min(image.size):
        raise InputError(f"{picture.label} is {image.width} × {image.height}; the limit is {_MOST_ASPECT} to 1")
    if image.mode.startswith("I;16"):  # converting would clip all but the darkest greys to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def pixel_values(processor: Any, picture: Picture) -> Tensor:
    """(1, 3, height, width)."""
    return processor(open_picture(picture), return_tensors="pt")["pixel_values"]


def load_image_processor(name_or_path: str | Path, **hub_options: Any) -> Any:
    from transformers import AutoImageProcessor  # slow to import, and of no use to a model that reads text

    try:
        with quiet_transformers():
            return AutoImageProcessor.from_pretrained(
                name_or_path, trust_remote_code=False, **pinned(name_or_path, **hub_options)
            )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot open the image processor of {name_or_path}: {error}") from error


class VisionEncoder:
    """A vision transformer, such as DINOv2, ViT or CLIP's, or a convolutional network."""

    def __init__(self, name_or_path: str, device: torch.device, **hub_options: Any) -> None:
        try:
            with quiet_transformers():
                model = pretrained(AutoModel, name_or_path, pinned(name_or_path, **hub_options))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open the vision model {name_or_path}: {error}") from error
        self.model = through_onednn(getattr(model, "vision_model", model).to(device))
        if self.model.main_input_name != "pixel_values":
            raise InputError(f"{name_or_path} is no vision model: it reads {self.model.main_input_name}")

    @torch.no_grad()
    def __call__(self, pixel_values: Tensor, grid: int) -> Tensor:
        """(pictures, 1 + grid², width): the class token or the mean, then the patches pooled to a grid.

        They are rounded to float16, as the cache holds them, so that training and generation see the same.
        """
        with torch.autocast(self.model.device.type, enabled=False):  # a trainer's precision must not reach the cache
            states = self.model(pixel_values=pixel_values.to(self.model.device, torch.float32)).last_hidden_state
        if states.ndim == 4:
            patches, whole = states, states.mean((2, 3))
        else:
            side = math.isqrt(states.shape[1])
            patches = states[:, -side * side :].mT.unflatten(2, (side, side))
            whole = states[:, 0] if states.shape[1] > side * side else states.mean(1)
        return torch.cat([whole[:, None], F.adaptive_avg_pool2d(patches, grid).flatten(2).mT], dim=1).half()


vision_encoder = lru_cache(maxsize=2)(VisionEncoder)
