#!/usr/bin/env python3
"""Rebuilds scene.jsonl.zst, the capture that `vkiln play` embeds, and its DKSH files from the GLSL beside them.

usage: build.py VKILN

It needs numpy and Pillow, and uam, glslangValidator and zstd on the path. VKILN draws the SPIR-V form once, and
pixels of that picture become the results that both forms must give.
"""

import base64
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent
WIDTH, HEIGHT, SIDE = 960, 540, 128
FIRST_FRAGMENT_HANDLE = 0x690  # In bank 0, under deko3d's conventions.
SHIFTS = [(-0.125, -0.375), (0.375, -0.125), (0.125, 0.375), (-0.375, 0.125)]
# x, z, height, radius; the belly's height and spread, the neck's width, the lip's flare.
POTS = [
    [-1.02, 0.25, 1.95, 0.62, 0.47, 0.30, 0.25, 0.24],
    [1.22, 0.35, 1.50, 0.70, 0.52, 0.36, 0.33, 0.16],
    [0.12, -1.25, 0.50, 0.62, 1.00, 0.72, 0.20, 0.03],
    [-2.22, -0.45, 1.05, 0.56, 0.48, 0.42, 0.36, 0.12],
    [2.38, -0.25, 1.80, 0.45, 0.27, 0.22, 0.21, 0.16],
    [1.50, -1.35, 0.62, 0.34, 0.40, 0.36, 0.32, 0.30],
    [-1.28, -1.50, 0.42, 0.27, 0.85, 0.80, 0.30, 0.02],
]

random = np.random.default_rng(5)
V, U = (np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE


def noise(across, down):
    """Noise that tiles, with features of about these counts."""
    fy, fx = np.meshgrid(*[np.fft.fftfreq(SIDE, 1 / SIDE)] * 2, indexing="ij")
    spectrum = np.fft.fft2(random.normal(size=(SIDE, SIDE))) / (1 + (fx / across) ** 2 + (fy / down) ** 2) ** 1.5
    field = np.fft.ifft2(spectrum).real
    return (field - field.mean()) / field.std()


def ramp(x, *stops):
    """Colours between stops, each a position and an RGBA number."""
    places, colors = stops[::2], [color.to_bytes(4, "big") for color in stops[1::2]]
    return np.dstack([np.interp(x, places, [color[channel] for color in colors]) for channel in range(4)])


def porcelain():
    across, down = (U * 3 % 1 - 0.5) / 3, (V - 0.52) * 0.95
    radius, angle = np.hypot(across, down), np.arctan2(down, across)
    petals = (0.085 + 0.055 * abs(np.cos(4 * angle)) - radius) * 90
    flower = np.minimum(petals, abs(radius - 0.04) * 120 - 0.6)
    bands = 1.1 - np.min([abs(V - at) for at in (0.02, 0.27, 0.31, 0.74, 0.78)], axis=0) * 110
    leaves = (abs(V - 0.52) - 0.30 - 0.1 * (1 - abs(np.sin(U * 8 * np.pi)))) * 70 * (V > 0.2) - (V <= 0.2)
    return ramp(np.maximum.reduce([flower, bands, leaves]), 0, 0xE6EAEEFF, 1, 0x2748A8FF, 5, 0x182F86FF)


def crackle():
    seeds = random.random((46, 2))
    gaps = np.sort([np.hypot((U - u + 0.5) % 1 - 0.5, (V - v) * 0.8) for u, v in seeds], axis=0)
    return ramp(gaps[1] - gaps[0], 0, 0x3F6F62FF, 0.011, 0x78B4A0FF, 0.15, 0x8AC6B2FF)


def masonry(columns, rows, stagger):
    """For each texel, the distance to the joints and a number that is one to a brick."""
    row = (V * rows).astype(int)
    along = U * columns + row % 2 * stagger
    joint = np.minimum((0.5 - abs(along % 1 - 0.5)) / columns, (0.5 - abs(V * rows % 1 - 0.5)) / rows)
    return joint, random.random((rows, columns))[row, along.astype(int) % columns]


def materials():
    glazes = [
        porcelain(),
        ramp(V + 0.05 * noise(14, 1.2), 0.02, 0xE8D8C0FF, 0.14, 0x7A4078FF, 0.3, 0xB01820FF, 0.9, 0x701018FF),
        ramp(V + 0.09 * noise(30, 1), 0, 0xD09850FF, 0.2, 0x40A8B8FF, 0.55, 0x185890FF, 0.95, 0x202848FF),
        crackle(),
        ramp(V + 0.07 * noise(16, 2), 0.1, 0x30281CFF, 0.45, 0xC88420FF, 0.7, 0xE8B848FF, 1, 0x905018FF),
        ramp(V + 0.05 * noise(8, 0.3), 0.2, 0xF0E8D8FF, 0.52, 0xD8D0B0FF, 0.55, 0xA05C3810, 1, 0x884C3010),
        ramp(noise(22, 16), 0.2, 0x283020FF, 1.2, 0x58803CFF, 2.2, 0xD8D890FF),
    ]
    joint, tint = masonry(2, 4, 0.5)
    brick = ramp(tint + 0.13 * noise(12, 12), 0, 0x70483C00, 1, 0xA8745400)
    brick *= np.interp(joint + 0.002 * noise(20, 20), [0.006, 0.024], [0.38, 1])[..., None]
    joint, tint = masonry(2, 2, 0)
    tile = ramp(tint * 0.7 + 0.1 * noise(6, 6), 0, 0x3C3C44D0, 1, 0x585458B0)
    tile *= np.interp(joint, [0.002, 0.012], [0.45, 1])[..., None]
    heat = V * 1.05 - 1.5 * (U - 0.5) ** 2 + 0.12 * noise(7, 2.5) + 0.08
    fire = ramp(heat, 0, 0x48120800, 0.3, 0x9A300C08, 0.55, 0xE8641430, 0.8, 0xFF9028A0, 1.1, 0xFFB858FF)
    return glazes + [brick, tile, fire]


def encoded(data):
    return base64.b64encode(data).decode()


def floats(values):
    return np.array(values, "<f4").tobytes()


def shader(stage, scratch, **members):
    source, dksh, spirv = HERE / f"scene.{stage}", HERE / f"scene.{stage}.dksh", scratch / "spv"
    subprocess.run(["uam", "-s", stage, "-o", dksh, source], check=True)
    subprocess.run(["glslangValidator", "--quiet", "-V", "--target-env", "vulkan1.1", "-o", spirv, source], check=True)
    return {"stage": stage, "dksh": encoded(dksh.read_bytes()), "spirv": encoded(spirv.read_bytes()), **members}


def scene(scratch):
    sampler = {"min": "LINEAR", "mag": "LINEAR", "address": "REPEAT"}
    textures = {
        f"material{index}": {
            "handle": 1 << 20 | index + 1,
            "kind": "2d",
            "format": "R8G8B8A8_UNORM",
            "size": [SIDE, SIDE, 1],
            "data": encoded((texels.astype(np.uint8) | 1).tobytes()),
            "sampler": sampler,
        }
        for index, texels in enumerate(materials())
    }
    handles = np.array([texture["handle"] for texture in textures.values()], "<u4").tobytes()
    table = {"bank": 0, "offset": FIRST_FRAGMENT_HANDLE + 4, "stride": 4, "count": len(textures)}
    shelf = floats([pot[:4] for pot in POTS] + [pot[4:] for pot in POTS])
    buffers = {
        "driver": bytes(table["offset"]) + handles,
        "shelf": shelf + len(POTS).to_bytes(4, "little") + floats([len(SHIFTS), 0, 0]),
        "corners": floats([-1, -1, 3, -1, -1, 3]),
        "shifts": floats([(2 * x / WIDTH, 2 * y / HEIGHT) for x, y in SHIFTS]),
    }
    add = {f"{side}_{part}": "ONE" for side in ("src", "dst") for part in ("color", "alpha")}
    draw = {
        "op": "draw",
        "topology": "TRIANGLE_LIST",
        "count": 3,
        "instances": len(SHIFTS),
        "vertex_buffers": [{"buffer": "corners", "stride": 8}, {"buffer": "shifts", "stride": 8, "rate": "INSTANCE"}],
        "attributes": [{"location": n, "binding": n, "format": "R32G32_SFLOAT"} for n in (0, 1)],
        "state": {"blend": [{**add, "color_op": "ADD", "alpha_op": "ADD"}]},
    }
    return {
        "name": "scene",
        "shaders": [
            shader("vert", scratch, banks={0: "driver"}),
            shader("frag", scratch, banks={0: "driver", 2: "shelf"}, arrays=[table]),
        ],
        "buffers": {name: {"data": encoded(data)} for name, data in buffers.items()},
        "textures": textures,
        "bindings": [
            {"set": 0, "binding": 0, "resources": ["shelf"]},
            {"set": 0, "binding": 1, "resources": list(textures)},
        ],
        "target": {"size": [WIDTH, HEIGHT], "colors": ["R16G16B16A16_SFLOAT"]},
        "steps": [draw],
    }


def probes(picture):
    """A grid of pixels, less those near an edge, where GPUs may fairly differ."""
    for y in range(10, HEIGHT, 20):
        for x in range(10, WIDTH, 20):
            if np.ptp(picture[y - 2 : y + 3, x - 2 : x + 3], axis=(0, 1)).max() < 0.04:
                color = picture[y, x].round(3).tolist()
                yield {"op": "expect_rect", "rect": [x, y, 1, 1], "color": color, "tolerance": [0.04] * 3}


with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    case, capture = scene(scratch), scratch / "scene.jsonl"
    capture.write_text(json.dumps(case) + "\n")
    subprocess.run([sys.argv[1], "play", capture, "--form", "spirv", "--png", scratch], check=True)
    case["steps"] += probes(np.asarray(Image.open(scratch / "scene.png")) / 255)
    capture.write_text(json.dumps(case) + "\n")
    subprocess.run(["zstd", "-19", "-qf", capture, "-o", HERE / "scene.jsonl.zst"], check=True)
