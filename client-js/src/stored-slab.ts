// The usual slab, of whole stored slices. Nothing needs interpolating, so it is much quicker.
import { AXES, otherAxes } from "./geometry/geometry.ts";
import { cross, length, subtract, type Vec3 } from "./geometry/vector.ts";
import type { Block, Lattice, Model, Slab } from "./reslice.ts";
import type { Axis, StoredArray } from "./types.ts";

const TOLERANCE = 1e-4;

/** The voxels from `first` to `last`, which are projected along `axis`. */
export interface StoredSlab {
  axis: Axis;
  first: Vec3;
  last: Vec3;
}

/** Undefined unless the lattice is a stored slice's, with the others straight behind it. */
export function asStoredSlab(
  { geometry, values }: Model,
  lattice: Lattice,
  slab: Slab,
): StoredSlab | undefined {
  const { steps, dims } = geometry;
  const same = (a: Vec3, b: Vec3): boolean => length(subtract(a, b)) < TOLERANCE * geometry.finest;
  const axis = AXES.find((axis) => {
    const [u, v] = otherAxes(axis);
    const straight = same(cross(steps[axis], geometry.sliceNormal(axis)), [0, 0, 0]);
    return (
      straight &&
      same(lattice.column, steps[u]) &&
      same(lattice.row, steps[v]) &&
      lattice.width === dims[u] &&
      lattice.height === dims[v]
    );
  });
  if (axis === undefined || !geometry.regular || values.lut) return undefined;
  const index = Math.round(geometry.toVoxel(lattice.origin)[axis]);
  if (!same(lattice.origin, geometry.toPatient([0, 0, 0].with(axis, index) as Vec3)))
    return undefined;
  const each = Math.floor(slab.thickness_mm / 2 / length(steps[axis]) + 1e-6);
  return {
    axis,
    first: [0, 0, 0].with(axis, Math.max(0, index - each)) as Vec3,
    last: dims.map((size) => size - 1).with(axis, Math.min(dims[axis] - 1, index + each)) as Vec3,
  };
}

export function projectStoredSlab(
  { values }: Model,
  { size, time }: Block,
  stored: StoredArray,
  { axis, first, last }: StoredSlab,
  mode: Slab["mode"],
  out: Float32Array,
): void {
  const [u, v] = otherAxes(axis);
  const [xStride, yStride, zStride] = [0, 0, 0].with(u, 1).with(v, size[u]);
  const [firstPad, lastPad] = values.padding;
  // The lowest value is the highest of the negated ones.
  const sign = mode === "minip" ? -1 : 1;
  const counts = mode === "average" ? new Uint16Array(out.length) : undefined;
  out.fill(counts ? 0 : -Infinity);

  for (let z = first[2]; z <= last[2]; z++) {
    const { slope, intercept } = values.rescale(z, time);
    for (let y = first[1]; y <= last[1]; y++) {
      const row = size[0] * (y + size[1] * z);
      let to = y * yStride + z * zStride;
      for (let at = row + first[0], end = row + last[0]; at <= end; at++, to += xStride) {
        const value = stored[at];
        const real = sign * (value * slope + intercept);
        if ((value >= firstPad && value <= lastPad) || real - real !== 0) continue;
        if (counts === undefined) {
          if (real > out[to]) out[to] = real;
        } else {
          counts[to]++;
          out[to] += real;
        }
      }
    }
  }
  for (let i = 0; i < out.length; i++)
    out[i] = counts ? out[i] / counts[i] : out[i] === -Infinity ? NaN : sign * out[i];
}
