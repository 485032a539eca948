"""Fills fuzz/corpus from the test packs, and from caches that the vkiln command named on the command line makes of them."""

import base64
import json
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

FUZZ = Path(__file__).parent
LARGEST = 32 << 10


def seed(target, name, data):
    if len(data) <= LARGEST:
        (FUZZ / "corpus" / target).mkdir(parents=True, exist_ok=True)
        (FUZZ / "corpus" / target / name).write_bytes(data)


def unzstd(data):
    return subprocess.run(["zstd", "-dc"], input=data, stdout=subprocess.PIPE, check=True).stdout


def plain_entries(foz):
    """The same archive with each entry uncompressed and unchecked."""
    out, offset = foz[:16], 16
    while offset < len(foz):
        (size,) = struct.unpack_from("<I", foz, offset + 40)
        payload = zlib.decompress(foz[offset + 56 : offset + 56 + size])
        out += foz[offset : offset + 40] + struct.pack("<4I", len(payload), 1, 0, len(payload)) + payload
        offset += 56 + size
    return out


for pack in (FUZZ.parent / "tests/packs").glob("*.jsonl.zst"):
    for number, line in enumerate(unzstd(pack.read_bytes()).splitlines()[::4]):
        case, name = json.loads(line), f"{pack.name}-{number}"
        for shader in case["shaders"]:
            for member, target in [("dksh", "container"), ("cubin", "container"), ("spirv", "reflect")]:
                if member in shader:
                    seed(target, f"{name}-{shader['stage']}", base64.b64decode(shader[member]))
                    shader[member] = ""
            shader.pop("source", None)
        seed("capture", name, json.dumps(case, separators=(",", ":")).encode())


def seed_from_cache(name, folder, *selection):
    vkiln, cache = sys.argv[1], ["--cache", folder]
    play = [vkiln, "play", FUZZ.parent / "tests/packs/features.jsonl.zst", "--no-draw", *selection, *cache]
    exports = [[vkiln, "export", "-o", folder / file, *cache] for file in ["archive", "archive.foz"]]
    for command in [[FUZZ.parent / "scripts/with-driver", "radv", *play], *exports]:
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    seed_packs(folder)
    archive = (folder / "archive").read_bytes()
    seed("archive", name, archive)
    seed("archive", f"{name}-records", archive[12:13] + unzstd(archive[40:]))
    seed("fossilize", name, plain_entries((folder / "archive.foz").read_bytes()))


def seed_packs(folder):
    for pack in folder.glob("*/*.pack"):
        table = folder / "index" / f"{pack.stem.split('-')[1]}.table"
        seed("pack", pack.name, pack.read_bytes()[:LARGEST])
        seed("pack", table.name, pack.read_bytes() + b"TABLE" + table.read_bytes())


seed_packs(FUZZ.parent / "tests/formats/1/folder")
for number, cases in enumerate(["derivatives/fine", "shared/reverse", "shadow/sample-1d", "output/sparse"]):
    for form in [["maxwell"], ["spirv", "--render-pass"]]:
        with tempfile.TemporaryDirectory() as folder:
            seed_from_cache(f"{number}-{form[0]}", Path(folder), "--only", cases, "--form", *form)
