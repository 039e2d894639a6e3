"""voxwire viewport: geometry, colours, metadata and time, from files as they really come."""

import json
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image

import spheres
from spheres import compass_view, ffmpeg

LOSSLESS = "-c:v", "libvpx-vp9", "-lossless", 1
SKY = {"pitch": 90, "fov": 30}


def assert_close(picture, expected, most=2):
    assert np.abs(picture - expected).max() <= most


@pytest.mark.parametrize(
    "angles", [(0, 0, 0), (90, 0, 0), (180, 0, 0), (0, 90, 0), (30, -90, 0), (-130, 40, 25)]
)
@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
def test_each_direction_shows_its_colour_at_the_seam_and_poles_too(
    viewport, compass, angles, filter
):
    picture = viewport(
        compass, filter=filter, **dict(zip(("yaw", "pitch", "roll"), angles, strict=True))
    )
    assert_close(picture, compass_view(*angles))


@pytest.mark.parametrize("angles", [(0, 0, 0), (175, 10, 0), (-60, -35, 20)])
def test_it_agrees_with_v360(viewport, tmp_path, angles):
    noise = np.random.default_rng(2).integers(0, 256, (32, 64, 3), np.uint8)
    Image.fromarray(noise).resize((1024, 512), Image.BICUBIC).save(tmp_path / "in.png")
    yaw, pitch, roll = angles
    v360 = f"v360=e:flat:yaw={yaw}:pitch={pitch}:roll={roll}:h_fov=90:v_fov=90:w=300:h=300"
    ffmpeg("-i", tmp_path / "in.png", "-vf", v360, tmp_path / "v360.png")
    expected = spheres.pixels(tmp_path / "v360.png")

    def error(more_yaw):
        ours = viewport(tmp_path / "in.png", (300, 300), yaw=yaw + more_yaw, pitch=pitch, roll=roll)
        return np.abs(ours - expected).mean()

    # v360 puts the frame's edges half a pixel further in.
    assert error(0) < min(3, error(1) / 2)


def test_fine_stripes_in_a_small_picture_turn_grey(viewport, tmp_path):
    stripes = np.tile(np.array([0, 255], np.uint8), (4096, 4096))
    Image.fromarray(stripes).save(tmp_path / "8k.png", compress_level=1)
    assert_close(viewport(tmp_path / "8k.png", fov=120), 127.5)


@pytest.mark.parametrize(
    ("layout", "matrix", "levels"),
    [
        ("yuv420p", "bt709", "tv"),
        ("yuv420p", "bt470bg", "tv"),
        ("yuv420p", "bt709", "pc"),
        ("yuv440p", "bt470bg", "pc"),
        ("yuv420p10le", "bt2020nc", "tv"),
        ("yuv444p10le", "bt709", "pc"),
    ],
)
def test_range_matrix_and_depth_give_the_same_colours(
    viewport, compass, tmp_path, layout, matrix, levels
):
    scale = f"scale=out_color_matrix={matrix}:out_range={levels}:flags=accurate_rnd,format={layout}"
    ffmpeg("-i", compass, "-vf", scale, *LOSSLESS, tmp_path / "in.mkv")
    assert_close(viewport(tmp_path / "in.mkv", yaw=100, fov=120), compass_view(100, fov=120), 4)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.jpg", "yuvj440p"),
        ("a.jpg", "yuvj420p"),
        ("a.jpg", "yuvj444p"),
        ("a.png", "rgb48be"),
        ("a.png", "rgba"),
        ("a.webp", "bgra"),
    ],
)
def test_stills_as_programs_save_them(viewport, compass, tmp_path, name, layout):
    quality = ("-lossless", 1) if name == "a.webp" else ("-q:v", 1)
    ffmpeg("-i", compass, "-pix_fmt", layout, *quality, tmp_path / name)
    assert_close(viewport(tmp_path / name, yaw=-70), compass_view(-70), 5)


def test_a_sphere_stored_at_16_to_9_is_still_whole(viewport, tmp_path):
    spheres.compass(480, 270).save(tmp_path / "wide.png")
    ffmpeg("-i", tmp_path / "wide.png", "-vf", "setsar=9/8", *LOSSLESS, tmp_path / "wide.mkv")
    assert_close(viewport(tmp_path / "wide.mkv", yaw=180, pitch=60), compass_view(180, 60), 4)


@pytest.mark.parametrize(
    ("mode", "padding"),
    [("top_bottom", "iw:2*ih"), ("bottom_top", "iw:2*ih:0:ih"), ("right_left", "2*iw:ih:iw")],
)
def test_stereo_shows_the_left_eye(viewport, compass, tmp_path, mode, padding):
    stereo = "-metadata:s:v", f"stereo_mode={mode}", "-pix_fmt", "yuv420p"
    ffmpeg("-i", compass, "-vf", f"pad={padding}", *stereo, *LOSSLESS, tmp_path / "in.mkv")
    assert_close(viewport(tmp_path / "in.mkv", yaw=170, pitch=-60), compass_view(170, -60), 5)


def with_projection(path, pose, projection):
    """Adds Spherical Video V2 boxes to an MP4 whose index is at its end."""

    def box(name, *parts):
        return struct.pack(">I4s", 8 + sum(map(len, parts)), name) + b"".join(parts)

    header = box(b"prhd", struct.pack(">4x3i", *(angle << 16 for angle in pose)))
    added = box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", header, box(projection, bytes(20))))
    data = bytearray(path.read_bytes())
    at = data.rindex(b"moov")
    for name in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"vp09":
        at = data.index(name, at) - 4
        (size,) = struct.unpack_from(">I", data, at)
        struct.pack_into(">I", data, at, size + len(added))
    path.write_bytes(data[: at + size] + added + data[at + size :])
    return path


def test_a_pose_turns_the_sphere_and_a_cube_map_is_refused(voxwire, viewport, compass, tmp_path):
    for name in "posed.mp4", "cube.mp4":
        ffmpeg("-i", compass, *LOSSLESS, "-pix_fmt", "yuv420p", tmp_path / name)
    pose = 70, 20, -30
    posed = with_projection(tmp_path / "posed.mp4", pose, b"equi")
    assert_close(viewport(posed, yaw=70, pitch=20, roll=-30), compass_view(), 4)
    assert_close(viewport(posed, yaw=-50, pitch=10), compass_view(-50, 10, pose=pose), 4)
    cube = with_projection(tmp_path / "cube.mp4", (0, 0, 0), b"cbmp")
    assert "cubemap" in voxwire("viewport", cube, "-o", tmp_path / "x.png", fails=True).stderr


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_a_time_finds_its_frame(viewport, clock, tmp_path, suffix):
    ffmpeg("-i", clock, "-c", "copy", tmp_path / f"in.{suffix}")
    for time_s in 0, 1.72, 3.97:
        grey = viewport(tmp_path / f"in.{suffix}", time=time_s, **SKY).mean()
        assert grey == pytest.approx(8 + 3 * int(time_s * spheres.FRAME_RATE), abs=1.4)


def test_uneven_frames_go_by_their_times_in_a_file_without_a_duration(viewport, clock, tmp_path):
    gap = "-vf", "select=lt(t\\,0.52)+gt(t\\,2.98)", "-fps_mode", "vfr", "-an"
    (tmp_path / "in.webm").write_bytes(
        ffmpeg("-i", clock, *gap, *LOSSLESS, "-live", 1, "-f", "webm", "-")
    )
    for time_s, frame in (2.9, 10), (3.0, 60):
        assert viewport(tmp_path / "in.webm", time=time_s, **SKY).mean() == pytest.approx(
            8 + 3 * frame, abs=1.4
        )


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_a_flat_video_follows_its_path_the_short_way_round(voxwire, clock, tmp_path, suffix):
    path = tmp_path / "path.csv"
    path.write_bytes(b"\xef\xbb\xbftime,yaw,pitch\r\n1,150,-10\r\n\r\n# on\r\n2,-150,-30,0,60\r\n")
    film = tmp_path / f"flat.{suffix}"
    voxwire(
        "viewport",
        clock,
        "-o",
        film,
        "--path",
        path,
        "--size",
        "64x48",
        "--time",
        1,
        "--duration",
        2,
    )
    raw = ffmpeg("-i", film, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    frames = np.frombuffer(raw, np.uint8).reshape(-1, 48, 64, 3)
    assert len(frames) == 2 * spheres.FRAME_RATE
    for frame, view in (0, (150, -10, 0, 90)), (10, (180, -20, 0, 75)), (39, (-150, -30, 0, 60)):
        assert np.abs(frames[frame] - compass_view(*view)).mean() < 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--fov", "180"], "fov"),
        (["--size", "0x5"], "--size"),
        (["--size", "5000x10"], "size"),
        (["--time", "9"], "past the end"),
        (["--filter", "best"], "bicubic"),
        (["-o", "out.gif"], ".png"),
        (["-o", "out.mp4", "--size", "33x33"], "even"),
        (["--path", "commas.txt"], "line 2"),
        (["--path", "order.txt"], "out of order"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(voxwire, clock, tmp_path, words, cause):
    (tmp_path / "commas.txt").write_text("0;0;0\n0,5;10;0\n")
    (tmp_path / "order.txt").write_text("time,pitch,yaw\n0,10,0\n")
    assert (
        cause
        in voxwire("viewport", clock, "-o", "out.png", *words, fails=True, cwd=tmp_path).stderr
    )
    assert {path.name for path in tmp_path.iterdir()} == {"commas.txt", "order.txt"}


def test_damaged_files_give_a_picture_or_one_line(binary, clock, tmp_path):
    random = np.random.default_rng(5)
    for _ in range(12):
        data = np.frombuffer(clock.read_bytes(), np.uint8).copy()
        data[random.integers(0, len(data), 40)] = random.integers(0, 256, 40)
        (tmp_path / "in.mp4").write_bytes(data[: len(data) - random.integers(0, 900)].tobytes())
        words = [binary, "viewport", "in.mp4", "-o", "out.png", "--time", "2", "--size", "16x16"]
        result = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert (result.returncode, result.stderr.count("\n")) in [(0, 0), (1, 1)]


def test_the_real_panoramas(voxwire, real_data, tmp_path):
    report = voxwire("import", real_data / "pano", "--json", "--data", tmp_path).stdout
    found = {entry["name"]: entry for entry in json.loads(report.splitlines()[-1])["volumes"]}
    assert len(found) == 6
    stereo = found["grid_stereo_top_bottom.mp4"]
    assert stereo["stereo"] and stereo["width"] == 2 * stereo["height"]
