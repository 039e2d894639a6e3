#!/usr/bin/env python3
"""Times the CPU's ray caster against VTK's vtkFixedPointVolumeRayCastMapper.

tests/bench/render.py build/voxwire reference.vxw

Both get the same cores, rays, step and opacity. VTK is timed only while it casts, without its
set-up or its drawing to the window. voxwire is timed for the whole request, on its server.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import vtkmodules.vtkRenderingOpenGL2
import vtkmodules.vtkRenderingVolumeOpenGL2  # noqa: F401
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkRenderingCore import vtkRenderer, vtkRenderWindow, vtkVolume
from vtkmodules.vtkRenderingVolume import vtkFixedPointVolumeRayCastMapper

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from serving import Server  # noqa: E402

SIDE = 512
STEP = 0.5
ANGLES = range(0, 360, 45)
# Each opacity is that of one step.
CASES = {
    "bone": {"opacity": [[200, 0], [600, 0.5]]},
    "skin": {"opacity": [[-500, 0], [-100, 0.5]]},
    "translucent": {"opacity": [[-200, 0], [600, 0.02]]},
    "MIP": {"mode": "mip", "window": [1024, 4096]},
}


class Peer:
    def __init__(self, values: np.ndarray, spacing_mm: list[float], height_mm: float):
        image = vtkImageData(dimensions=values.shape[::-1], spacing=spacing_mm)
        image.GetPointData().SetScalars(numpy_to_vtk(values.ravel(), deep=True))
        self.step_mm = STEP * spacing_mm[0]
        self.mapper = vtkFixedPointVolumeRayCastMapper(
            input_data=image,
            auto_adjust_sample_distances=False,
            sample_distance=self.step_mm,
            intermix_intersecting_geometry=False,
            number_of_threads=len(os.sched_getaffinity(0)),
        )
        self.volume = vtkVolume(mapper=self.mapper)
        self.volume.property.SetInterpolationTypeToLinear()
        self.volume.property.SetScalarOpacityUnitDistance(self.step_mm)
        self.volume.property.GetRGBTransferFunction().AddRGBPoint(0, 1, 1, 1)
        self.renderer = vtkRenderer()
        self.renderer.AddVolume(self.volume)
        self.camera = self.renderer.GetActiveCamera()
        self.camera.ParallelProjectionOn()
        self.camera.SetParallelScale(height_mm / 2)
        self.camera.SetFocalPoint(image.GetCenter())
        self.camera.SetViewUp(0, 0, 1)
        self.window = vtkRenderWindow(off_screen_rendering=True, size=(SIDE, SIDE))
        self.window.AddRenderer(self.renderer)
        self.moments = []
        for event in "VolumeMapperRenderStartEvent", "VolumeMapperRenderEndEvent":
            self.mapper.AddObserver(event, lambda *_: self.moments.append(time.perf_counter()))

    def show(self, view: dict) -> None:
        projects = "window" in view
        self.mapper.SetBlendMode(int(projects))
        self.volume.property.SetShade(not projects)
        opacity = self.volume.property.GetScalarOpacity()
        opacity.RemoveAllPoints()
        for point in view.get("opacity", [[-1024, 0], [3072, 1]]):
            opacity.AddPoint(*point)

    def cast_ms(self, yaw_deg: float) -> float:
        x, y, z = self.camera.GetFocalPoint()
        yaw = math.radians(yaw_deg)
        self.camera.SetPosition(x + 2000 * math.sin(yaw), y - 2000 * math.cos(yaw), z)
        self.renderer.ResetCameraClippingRange()
        self.moments.clear()
        self.window.Render()
        start, end = self.moments
        return (end - start) * 1e3


def real_values(binary: str, path: str, volume: dict, folder: str) -> np.ndarray:
    subprocess.run([binary, "decompress", path, "-o", f"{folder}/stored.raw"], check=True)
    stored = np.fromfile(f"{folder}/stored.raw", volume["type"]).reshape(volume["dims"][::-1])
    rescale = volume["rescale"]
    return (stored * np.float32(rescale["slope"]) + rescale["intercept"]).astype(np.int16)


def compare(socket, peer: Peer, view: dict, height_mm: float, repeats: int) -> list[float]:
    """The mean over the angles of each side's best time. Their runs alternate."""
    peer.show(view)
    view = view | {"size": [SIDE, SIDE], "format": "rgb", "step": STEP, "opacity_mm": peer.step_mm}
    best = []
    for yaw_deg in ANGLES:
        view["camera"] = {"yaw_deg": yaw_deg, "height_mm": height_mm}
        runs = [
            (socket.ask("view", view=view, adapt=False)["server_ms"], peer.cast_ms(yaw_deg))
            for _ in range(repeats)
        ]
        best.append([min(times) for times in zip(*runs, strict=True)])
    return [statistics.mean(times) for times in zip(*best, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("volume", help="an axial CT, as .vxw")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    command = [options.binary, "info", options.volume, "--json"]
    volume = json.loads(subprocess.check_output(command))[0]
    height_mm = volume["dims"][0] * volume["spacing"][0] * 560 / 512
    with tempfile.TemporaryDirectory() as folder:
        values = real_values(options.binary, options.volume, volume, folder)
        peer = Peer(values, volume["spacing"], height_mm)
        server = Server(options.binary, f"{folder}/data", options.volume)
        with server, server.connect(server.volumes()[0]["id"]) as socket:
            print(f"{'view':12} {'voxwire ms':>10} {'VTK ms':>10} {'faster':>8}")
            for name, view in CASES.items():
                ours, theirs = compare(socket, peer, view, height_mm, options.repeats)
                print(f"{name:12} {ours:10.1f} {theirs:10.1f} {theirs / ours:7.2f}x", flush=True)


if __name__ == "__main__":
    main()
