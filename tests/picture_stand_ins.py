"""A tiny vision model, and pictures whose captions can be learnt in seconds."""

import json

import numpy as np
import torch
from PIL import Image
from transformers import BitImageProcessorPil, Dinov2Config, Dinov2Model

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
CAPTIONS = ["A {} square.", "This wall is {}.", "Something {} fills the picture.", "It is a plain {} field."]


def save_vision_model(folder):
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=16, patch_size=4)
    Dinov2Model(config).save_pretrained(folder)
    BitImageProcessorPil(size={"shortest_edge": 16}, crop_size={"height": 16, "width": 16}).save_pretrained(folder)
    return folder


def picture_of(colour, seed=0):
    noise = np.random.default_rng(seed).integers(-25, 25, (20, 24, 3))
    return Image.fromarray((COLOURS[colour] + noise).astype(np.uint8))


def save_pictures(folder):
    lines = []
    for number, colour in enumerate([*COLOURS] * 12):
        picture_of(colour, number).save(folder / f"{number}.png")
        lines += [json.dumps({"file_name": f"{number}.png", "text": text.format(colour)}) + "\n" for text in CAPTIONS]
    (folder / "metadata.jsonl").write_text("".join(lines))
    return folder
