export type Vec3 = [number, number, number];

export const add = (a: Vec3, b: Vec3): Vec3 => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const scale = (a: Vec3, by: number): Vec3 => [a[0] * by, a[1] * by, a[2] * by];
export const subtract = (a: Vec3, b: Vec3): Vec3 => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const dot = (a: Vec3, b: Vec3): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const length = (a: Vec3): number => Math.sqrt(dot(a, a));
export const unit = (a: Vec3): Vec3 => scale(a, 1 / length(a));

export const cross = (a: Vec3, b: Vec3): Vec3 => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

/** `from`, moved by `distance` times `direction`. */
export const along = (from: Vec3, direction: Vec3, distance: number): Vec3 =>
  add(from, scale(direction, distance));

/** Right-handed, about a unit `axis`. */
export function rotate(a: Vec3, axis: Vec3, radians: number): Vec3 {
  const parallel = scale(axis, dot(a, axis));
  const turned = scale(subtract(a, parallel), Math.cos(radians));
  return along(add(parallel, turned), cross(axis, a), Math.sin(radians));
}

/** The vectors whose dot products with a point give its coordinates along `u` and `v`. */
export function duals(u: Vec3, v: Vec3): [Vec3, Vec3] {
  const normal = cross(u, v);
  const by = 1 / dot(normal, normal);
  return [scale(cross(v, normal), by), scale(cross(normal, u), by)];
}

export const clamp = (value: number, low: number, high: number): number =>
  Math.min(Math.max(value, low), high);
