// Between voxels and the patient's LPS millimetres, with shear, uneven spacing and gaps.
import type { Axis, Description } from "../types.ts";
import { along, clamp, cross, dot, duals, length, scale, subtract, unit } from "./vector.ts";
import type { Vec3 } from "./vector.ts";

/** A step this many times its neighbours, and the slices' thickness, is a gap. */
const GAP_RATIO = 1.5;

export const AXES: readonly Axis[] = [0, 1, 2];

/** The axes of a slice's columns and rows. */
export function otherAxes(axis: Axis): [Axis, Axis] {
  return axis === 0 ? [1, 2] : axis === 1 ? [0, 2] : [0, 1];
}

export class Geometry {
  readonly dims: Vec3;
  /** From one voxel to the next along each axis; the mean step where slices are uneven. */
  readonly steps: [Vec3, Vec3, Vec3];
  /** Whether the source says which way the patient lies. */
  readonly oriented: boolean;
  /** Whether the affine alone places every slice. */
  readonly regular: boolean;
  /** Perpendicular to the stored slices, toward later ones. */
  readonly normal: Vec3;
  /** Dot products with these give column and row, less the slice's `offsets`. */
  readonly duals: [Vec3, Vec3];
  /** Each slice's first voxel, along the `duals`. One more slice follows the last. */
  readonly offsets: [Float64Array, Float64Array];
  /** The least distance between two voxels, along any axis. */
  readonly finest: number;

  readonly #calibrated: boolean[];
  readonly #positions: Vec3[];
  readonly #depths: Float64Array;
  /** How far the slices on either side reach into each gap; 0 where there is no gap. */
  readonly #reach: Float64Array;

  constructor(dims: Vec3, description: Description) {
    const column = (i: number): Vec3 => description.affine.map((row) => row[i]) as Vec3;
    this.dims = dims;
    this.oriented = description.oriented === true;
    this.regular = !description.positions_mm || dims[2] < 2;
    this.#calibrated = AXES.map((axis) => Boolean(description.spacing_mm[axis]));

    const [origin, step, last] = [column(3), column(2), dims[2] - 1];
    const positions =
      description.positions_mm ?? Array.from({ length: dims[2] }, (_, k) => along(origin, step, k));
    const mean = this.regular ? step : scale(subtract(positions[last], positions[0]), 1 / last);
    this.steps = [column(0), column(1), mean];
    const normal = unit(cross(this.steps[0], this.steps[1]));
    this.normal = dot(normal, mean) < 0 ? scale(normal, -1) : normal;
    this.duals = duals(this.steps[0], this.steps[1]);

    const beyond = last > 0 ? subtract(positions[last], positions[last - 1]) : step;
    this.#positions = [...positions, along(positions[last], beyond, 1)];
    const project = (onto: Vec3): Float64Array =>
      Float64Array.from(this.#positions, (position) => dot(position, onto));
    this.#depths = project(this.normal);
    this.offsets = [project(this.duals[0]), project(this.duals[1])];
    this.#reach = findGaps(this.#depths.subarray(0, dims[2]), description.thickness_mm ?? 0);
    this.finest = Math.min(...this.steps.slice(0, last > 0 ? 3 : 2).map(length));
  }

  get center(): Vec3 {
    const [x, y] = this.dims.map((size) => (size - 1) / 2);
    const depth = (this.#depths[0] + this.#depths[this.dims[2] - 1]) / 2;
    return this.toPatient([x, y, this.#sliceAt(depth)]);
  }

  /** The outer corners of the outermost voxels. */
  get corners(): Vec3[] {
    return Array.from({ length: 8 }, (_, bits) =>
      this.toPatient(this.dims.map((size, axis) => ((bits >> axis) & 1) * size - 0.5) as Vec3),
    );
  }

  get gaps(): number {
    return this.#reach.filter((reach) => reach > 0).length;
  }

  toPatient([x, y, z]: Vec3): Vec3 {
    const k = clamp(Math.floor(z), 0, this.dims[2] - 1);
    const step = subtract(this.#positions[k + 1], this.#positions[k]);
    return along(along(along(this.#positions[k], step, z - k), this.steps[0], x), this.steps[1], y);
  }

  toVoxel(point: Vec3): Vec3 {
    const z = this.#sliceAt(dot(point, this.normal));
    const inPlane = subtract(point, this.toPatient([0, 0, z]));
    return [dot(inPlane, this.duals[0]), dot(inPlane, this.duals[1]), z];
  }

  /** The voxel that holds a point, or undefined outside the volume and in gaps. */
  voxelAt(point: Vec3): Vec3 | undefined {
    if (Number.isNaN(this.sampledSlice(dot(point, this.normal)))) return undefined;
    const voxel = this.toVoxel(point).map((value) => Math.round(value) + 0) as Vec3;
    return voxel.every((value, axis) => value >= 0 && value < this.dims[axis]) ? voxel : undefined;
  }

  nearestVoxel(point: Vec3): Vec3 {
    const voxel = this.toVoxel(point);
    return voxel.map((value, axis) => clamp(Math.round(value), 0, this.dims[axis] - 1)) as Vec3;
  }

  /** The fractional slice to sample at a depth along the normal. It never blends across a gap. */
  sampledSlice(depth: number): number {
    const z = this.#sliceAt(depth);
    const k = Math.floor(z);
    const reach = k >= 0 && k < this.#reach.length ? this.#reach[k] : 0;
    if (reach === 0) return z;
    if (depth - this.#depths[k] <= reach) return k;
    return this.#depths[k + 1] - depth <= reach ? k + 1 : NaN;
  }

  /** Perpendicular to the slices along an axis, toward later ones. */
  sliceNormal(axis: Axis): Vec3 {
    const [u, v] = otherAxes(axis);
    const normal = unit(cross(this.steps[u], this.steps[v]));
    return dot(normal, this.steps[axis]) < 0 ? scale(normal, -1) : normal;
  }

  /** Whether lengths along all these directions are true millimetres. */
  calibrated(...directions: Vec3[]): boolean {
    return AXES.every(
      (axis) =>
        this.#calibrated[axis] ||
        directions.every((way) => Math.abs(dot(way, this.sliceNormal(axis))) <= 1e-6 * length(way)),
    );
  }

  #sliceAt(depth: number): number {
    const depths = this.#depths;
    let low = 0;
    for (let high = this.regular ? 0 : this.dims[2] - 1; low < high;) {
      const middle = (low + high + 1) >> 1;
      if (depths[middle] <= depth) low = middle;
      else high = middle - 1;
    }
    return low + (depth - depths[low]) / (depths[low + 1] - depths[low]);
  }
}

function findGaps(depths: Float64Array, thickness: number): Float64Array {
  const steps = depths.subarray(1).map((depth, k) => depth - depths[k]);
  return steps.map((step, k) => {
    const usual = Math.max(steps[k - 1] ?? 0, steps[k + 1] ?? 0, thickness);
    return steps.length > 1 && step > GAP_RATIO * usual ? usual / 2 : 0;
  });
}
