"""Panoramas with known content, made with NumPy and FFmpeg's own program."""

import io
import struct
import subprocess
import time

import numpy as np
from PIL import Image

from serving import PATIENCE_S

FRAME_RATE = 20


def ffmpeg(*words, **options):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def directions(width, height):
    """Of each pixel of a sphere, where x is right, y is down and z is the frame's centre."""
    yaw = ((np.arange(width) + 0.5) / width - 0.5)[None, :] * 2 * np.pi
    pitch = (0.5 - (np.arange(height) + 0.5) / height)[:, None] * np.pi
    parts = np.sin(yaw) * np.cos(pitch), -np.sin(pitch), np.cos(yaw) * np.cos(pitch)
    return np.stack(np.broadcast_arrays(*parts), -1)


def colour_of(direction):
    """Each direction has a colour of its own."""
    return 128 + 100 * direction / np.linalg.norm(direction, axis=-1, keepdims=True)


def compass(width=512, height=256):
    return Image.fromarray(colour_of(directions(width, height)).round().astype(np.uint8))


def turning(yaw, pitch, roll):
    """Takes the camera's axes to the world's."""
    angles = np.radians([yaw, pitch, roll])
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    right = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    up = np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    clockwise = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return right @ up @ clockwise


def compass_view(yaw=0, pitch=0, roll=0, fov=90, size=(64, 48), pose=(0, 0, 0)):
    """What a viewport of the compass must show."""
    x, y = np.meshgrid(*(np.arange(side) + 0.5 - side / 2 for side in size))
    rays = np.stack([x, y, np.full_like(x, size[0] / 2 / np.tan(np.radians(fov) / 2))], -1)
    return colour_of(rays @ (turning(*pose).T @ turning(yaw, pitch, roll)).T)


def pixels(picture):
    """Of a file, or of its bytes."""
    with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
        return np.asarray(image.convert("RGB")).astype(float)


def write_clock(path, *words, seconds=4):
    """A compass whose sky tells the time, with a tone that sounds in every odd second."""
    frames = np.repeat(np.asarray(compass(256, 128))[None], seconds * FRAME_RATE, 0)
    frames[:, :32] = (8 + 3 * np.arange(len(frames)))[:, None, None, None]
    # Stripes that swap each frame keep the encoder from skipping so small a change.
    stripes = (np.arange(len(frames))[:, None] + np.arange(256) // 4) % 2 * 12 - 6
    frames[:, :32] = frames[:, :32] + stripes[:, None, :, None]
    raw = "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "256x128", "-r", FRAME_RATE, "-i", "-"
    tone = "-f", "lavfi", "-i", f"aevalsrc=0.5*sin(2*PI*440*t)*mod(floor(t)\\,2):d={seconds}"
    coding = "-c:v", "h264", "-pix_fmt", "yuv420p", "-b:v", "2M", "-g", 10
    ffmpeg(*raw, *tone, *coding, *words, path, input=frames.tobytes())
    return path


SKY = {"pitch_deg": 90, "fov_deg": 30, "size": [32, 32]}


def time_shown(picture):
    """In a view of the clock's sky, to within a frame."""
    return (pixels(picture).mean() - 8) / 3 / FRAME_RATE


def wait_for(client, kind, condition=lambda _: True):
    """The next message of this type that meets the condition."""
    deadline = time.monotonic() + PATIENCE_S
    while (message := client.receive())["type"] != kind or not condition(message):
        assert message["type"] != "error" and time.monotonic() < deadline, message
    return message


def decode_opus(packets):
    """The left channel. Each packet gets an Ogg page."""
    head = b"OpusHead" + struct.pack("<BBHIhB", 1, 2, 0, 48000, 0, 0)
    stream = b""
    for number, packet in enumerate([head, b"OpusTags" + bytes(8), *packets]):
        lacing = bytes([255] * (len(packet) // 255) + [len(packet) % 255])
        fields = 2 * (number == 0), 960 * max(number - 1, 0), 1, number, 0, len(lacing)
        page = b"OggS\0" + struct.pack("<BqIIIB", *fields) + lacing + packet
        check = 0
        for byte in page:
            check ^= byte << 24
            for _ in range(8):
                check = check << 1 ^ (0x104C11DB7 if check >> 31 else 0)
        stream += page[:22] + struct.pack("<I", check) + page[26:]
    return np.frombuffer(ffmpeg("-i", "-", "-f", "f32le", "-", input=stream), "<f4")[::2]
