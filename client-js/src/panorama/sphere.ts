// Directions on a panorama's sphere, where x is right, y is down and z is the frame's centre.
import { dot, type Vec3 } from "../geometry/vector.ts";

/** The camera turns right by the yaw, then up by the pitch, then clockwise by the roll. */
export interface Gaze {
  yaw_deg: number;
  pitch_deg: number;
  roll_deg: number;
  /** Horizontal. */
  fov_deg: number;
}

export const RADIANS = Math.PI / 180;

export const wrapDegrees = (angle: number): number => angle - 360 * Math.round(angle / 360);

/** In pixels, for a picture of this width. */
export const focalLength = (fov_deg: number, width: number): number =>
  width / 2 / Math.tan((fov_deg * RADIANS) / 2);

export function axesOf(gaze: Omit<Gaze, "fov_deg">): [right: Vec3, down: Vec3, forward: Vec3] {
  const [yaw, pitch, roll] = [gaze.yaw_deg, gaze.pitch_deg, gaze.roll_deg].map(
    (angle) => angle * RADIANS,
  );
  const { sin, cos } = Math;
  const right = [cos(yaw), 0, -sin(yaw)];
  const down = [sin(yaw) * sin(pitch), cos(pitch), cos(yaw) * sin(pitch)];
  const mix = (a: number, b: number): Vec3 =>
    right.map((_, i) => a * right[i] + b * down[i]) as Vec3;
  return [
    mix(cos(roll), sin(roll)),
    mix(-sin(roll), cos(roll)),
    [sin(yaw) * cos(pitch), -sin(pitch), cos(yaw) * cos(pitch)],
  ];
}

export function anglesOf([x, y, z]: Vec3): { yaw_deg: number; pitch_deg: number } {
  return {
    yaw_deg: Math.atan2(x, z) / RADIANS,
    pitch_deg: Math.atan2(-y, Math.hypot(x, z)) / RADIANS,
  };
}

export function gazeAlong(right: Vec3, forward: Vec3): Omit<Gaze, "fov_deg"> {
  const angles = anglesOf(forward);
  const [level, down] = axesOf({ ...angles, roll_deg: 0 });
  return { ...angles, roll_deg: Math.atan2(dot(right, down), dot(right, level)) / RADIANS };
}

/** `x` and `y` are from the picture's centre, in widths. */
export function directionAt(gaze: Gaze, x: number, y: number): Vec3 {
  const [right, down, forward] = axesOf(gaze);
  const focal = focalLength(gaze.fov_deg, 1);
  return forward.map((_, i) => x * right[i] + y * down[i] + focal * forward[i]) as Vec3;
}

/**
 * The rows of the homography from one gaze's picture to another's, both `width` wide and measured
 * from their centres. It is exact, since the camera only turns.
 */
export function reprojection(from: Gaze, to: Gaze, width: number): number[][] {
  const [before, after] = [from, to].map(({ fov_deg }) => focalLength(fov_deg, width));
  const old = axesOf(from);
  return axesOf(to).map((axis, row) =>
    old.map(
      (other, column) => (dot(axis, other) * (row < 2 ? after : 1)) / (column < 2 ? before : 1),
    ),
  );
}
