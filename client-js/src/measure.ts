// Lengths, angles and regions. Points are in the patient; results never invent millimetres.
import type { Geometry } from "./geometry/geometry.ts";
import { forward, type Basis } from "./geometry/orientation.ts";
import { along, cross, dot, length, scale, subtract, type Vec3 } from "./geometry/vector.ts";
import type { Axis } from "./types.ts";

export interface Quantity {
  value: number;
  unit: "mm" | "px";
}

export function distance(geometry: Geometry, from: Vec3, to: Vec3): Quantity {
  const line = subtract(to, from);
  if (geometry.calibrated(line)) return { value: length(line), unit: "mm" };
  return { value: length(subtract(geometry.toVoxel(to), geometry.toVoxel(from))), unit: "px" };
}

/** In degrees, at `vertex`. */
export function angle(from: Vec3, vertex: Vec3, to: Vec3): number {
  const [a, b] = [subtract(from, vertex), subtract(to, vertex)];
  return (Math.atan2(length(cross(a, b)), dot(a, b)) * 180) / Math.PI;
}

/** An ellipse or rectangle in a plane, between two opposite corners. */
export interface Region {
  shape: "ellipse" | "rectangle";
  basis: Basis;
  corners: [Vec3, Vec3];
}

/** In square units. */
export function regionArea(geometry: Geometry, { shape, basis, corners }: Region): Quantity {
  const diagonal = subtract(corners[1], corners[0]);
  const [across, down] = [basis.right, basis.down].map((way) => scale(way, dot(diagonal, way)));
  const share = shape === "ellipse" ? Math.PI / 4 : 1;
  if (geometry.calibrated(basis.right, basis.down))
    return { value: share * length(across) * length(down), unit: "mm" };
  const inVoxels = (side: Vec3): Vec3 =>
    subtract(geometry.toVoxel(along(corners[0], side, 1)), geometry.toVoxel(corners[0]));
  return { value: share * length(cross(inVoxels(across), inVoxels(down))), unit: "px" };
}

/**
 * The voxels whose centres lie in a region: one from each line of voxels that crosses its plane,
 * so that a region on a stored slice holds exactly that slice's pixels.
 */
export function* regionVoxels(
  geometry: Geometry,
  { shape, basis, corners }: Region,
): Generator<Vec3> {
  const normal = forward(basis);
  const diagonal = subtract(corners[1], corners[0]);
  const center = along(corners[0], diagonal, 0.5);
  const [width, height] = [dot(diagonal, basis.right), dot(diagonal, basis.down)];
  const outline = [
    ...corners,
    along(corners[0], basis.right, width),
    along(corners[0], basis.down, height),
  ].map((corner) => geometry.toVoxel(corner));
  const range = (axis: Axis): number[] => {
    const ends = outline.map((voxel) => voxel[axis]);
    const first = Math.max(0, Math.floor(Math.min(...ends)));
    const last = Math.min(geometry.dims[axis] - 1, Math.ceil(Math.max(...ends)));
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  };

  const slopes = geometry.steps.map((step) => Math.abs(dot(step, normal)));
  const through = slopes.indexOf(Math.max(...slopes)) as Axis;
  const [u, v] = [((through + 1) % 3) as Axis, ((through + 2) % 3) as Axis];
  const seed = geometry.nearestVoxel(center);
  const columns = range(u);
  for (const row of range(v))
    for (const column of columns) {
      const voxel: Vec3 = [...seed];
      [voxel[u], voxel[v]] = [column, row];
      const start = geometry.toPatient(voxel);
      const step = geometry.steps[through];
      const point = along(start, step, dot(subtract(center, start), normal) / dot(step, normal));
      const offset = subtract(point, center);
      const [x, y] = [
        (2 * dot(offset, basis.right)) / width,
        (2 * dot(offset, basis.down)) / height,
      ];
      const reach = shape === "ellipse" ? Math.hypot(x, y) : Math.max(Math.abs(x), Math.abs(y));
      const found = reach <= 1 + 1e-9 && geometry.voxelAt(point);
      if (found) yield found;
    }
}

export interface Statistics {
  count: number;
  mean: number;
  /** The population's standard deviation. */
  deviation: number;
  min: number;
  max: number;
}

/** Welford's running statistics. NaN and infinity are left out. */
export class Tally {
  #count = 0;
  #mean = 0;
  #squares = 0;
  #min = Infinity;
  #max = -Infinity;

  add(value: number): void {
    if (!Number.isFinite(value)) return;
    const before = value - this.#mean;
    this.#mean += before / ++this.#count;
    this.#squares += before * (value - this.#mean);
    this.#min = Math.min(this.#min, value);
    this.#max = Math.max(this.#max, value);
  }

  get result(): Statistics {
    const count = this.#count;
    if (count === 0) return { count, mean: NaN, deviation: NaN, min: NaN, max: NaN };
    const deviation = Math.sqrt(this.#squares / count);
    return { count, mean: this.#mean, deviation, min: this.#min, max: this.#max };
  }
}
