// Which way up a volume's slices are shown, and the letters that say so.
import type { Axis } from "../types.ts";
import { AXES, otherAxes, type Geometry } from "./geometry.ts";
import { cross, dot, scale, unit, type Vec3 } from "./vector.ts";

export const ORIENTATIONS = ["axial", "coronal", "sagittal"] as const;
export type Orientation = (typeof ORIENTATIONS)[number];

/** The screen's directions in the patient: perpendicular unit vectors. */
export interface Basis {
  right: Vec3;
  down: Vec3;
}

/** The radiologist's convention: from the feet, from the front, and from the patient's left. */
export const CONVENTION: Record<Orientation, Basis> = {
  axial: { right: [1, 0, 0], down: [0, 1, 0] },
  coronal: { right: [1, 0, 0], down: [0, 0, -1] },
  sagittal: { right: [0, 1, 0], down: [0, 0, -1] },
};

/** Away from the viewer. */
export const forward = (basis: Basis): Vec3 => cross(basis.right, basis.down);

/** The voxel axis whose slices come closest to each orientation. No axis serves two. */
export function sliceAxes(geometry: Geometry): Record<Orientation, Axis> {
  const fit = (order: Axis[]): number =>
    ORIENTATIONS.reduce(
      (sum, name, i) => sum + dot(geometry.sliceNormal(order[i]), forward(CONVENTION[name])) ** 2,
      0,
    );
  const orders = AXES.flatMap((first) => {
    const [second, third] = otherAxes(first);
    return [
      [first, second, third],
      [first, third, second],
    ];
  });
  const [axial, coronal, sagittal] = orders.reduce((a, b) => (fit(b) > fit(a) ? b : a));
  return { axial, coronal, sagittal };
}

/** The basis nearest to the convention that shows slices along `axis` square on the screen. */
export function sliceBasis(geometry: Geometry, axis: Axis, orientation: Orientation): Basis {
  const wanted = CONVENTION[orientation];
  const normal = geometry.sliceNormal(axis);
  const away = dot(normal, forward(wanted)) < 0 ? scale(normal, -1) : normal;
  const candidates = otherAxes(axis)
    .flatMap((other) => [unit(geometry.steps[other]), unit(scale(geometry.steps[other], -1))])
    .flatMap((edge) => [edge, cross(edge, away)])
    .map((right) => ({ right, down: cross(away, right) }));
  const fit = (basis: Basis): number =>
    dot(basis.right, wanted.right) + dot(basis.down, wanted.down);
  return candidates.reduce((a, b) => (fit(b) > fit(a) ? b : a));
}

/** "L", or for a direction more than about 14° off an axis, "LP" and so on, strongest first. */
export function directionLetters(direction: Vec3): string {
  return AXES.filter((axis) => Math.abs(direction[axis]) > 0.25)
    .sort((a, b) => Math.abs(direction[b]) - Math.abs(direction[a]))
    .map((axis) => (direction[axis] > 0 ? "LPS" : "RAI")[axis])
    .join("");
}
