// Samples stored voxels on any plane, or through a slab around it.
import { Geometry } from "./geometry/geometry.ts";
import { along, cross, dot, length, unit, type Vec3 } from "./geometry/vector.ts";
import { asStoredSlab, projectStoredSlab } from "./stored-slab.ts";
import type { Axis, Description, Shape, SlabMode, StoredArray } from "./types.ts";
import { lookUp, RealValues } from "./values.ts";

/** All that is needed to make sense of a volume's stored values. */
export interface Model {
  shape: Shape;
  description: Description;
  geometry: Geometry;
  values: RealValues;
}

export function makeModel(shape: Shape, description: Description): Model {
  const geometry = new Geometry(shape.dims, description);
  return { shape, description, geometry, values: new RealValues(description, shape.dims[2]) };
}

/** Pixel centres in the patient: pixel (x, y) lies at origin + x column + y row. */
export interface Lattice {
  origin: Vec3;
  column: Vec3;
  row: Vec3;
  width: number;
  height: number;
}

export interface Slab {
  thickness_mm: number;
  mode: SlabMode;
}

/** The stored voxels of one time point: all of them, or one slice along the axis `flat`. */
export interface Block {
  channels: StoredArray[];
  size: Vec3;
  time: number;
  flat?: Axis;
}

/** Real values, one image for each channel. Labels are never blended, and so take no slab. */
export function reslice(model: Model, block: Block, lattice: Lattice, slab?: Slab): Float32Array {
  const area = lattice.width * lattice.height;
  const out = new Float32Array(area * block.channels.length);
  const thick = slab && slab.thickness_mm > 0 && !model.shape.labels;
  const whole = thick && asStoredSlab(model, lattice, slab);
  block.channels.forEach((stored, channel) => {
    const image = out.subarray(channel * area, (channel + 1) * area);
    if (whole) return projectStoredSlab(model, block, stored, whole, slab.mode, image);
    const sampler = new Sampler(model, block, stored);
    if (thick)
      project(sampler, slabLayers(model.geometry, lattice, slab.thickness_mm), slab.mode, image);
    else sampler.fill(lattice, image);
  });
  return out;
}

/** Planes through the slab, one voxel apart, so that an aligned slab reads each slice once. */
function slabLayers(geometry: Geometry, lattice: Lattice, thickness: number): Lattice[] {
  const normal = unit(cross(lattice.column, lattice.row));
  const voxelsPerMm = geometry.steps.map((step, axis) => {
    const across = geometry.sliceNormal(axis as Axis);
    return dot(normal, across) / dot(step, across);
  }) as Vec3;
  const step = geometry.regular ? 1 / length(voxelsPerMm) : geometry.finest;
  const each = Math.floor(thickness / 2 / step + 1e-6);
  return Array.from({ length: 2 * each + 1 }, (_, i) => ({
    ...lattice,
    origin: along(lattice.origin, normal, (i - each) * step),
  }));
}

function project(sampler: Sampler, layers: Lattice[], mode: SlabMode, out: Float32Array): void {
  const layer = new Float32Array(out.length);
  const counts = new Uint16Array(out.length);
  const [average, highest] = [mode === "average", mode === "mip"];
  out.fill(NaN);
  for (const lattice of layers) {
    sampler.fill(lattice, layer);
    for (let i = 0; i < out.length; i++) {
      const value = layer[i];
      if (!Number.isFinite(value)) continue;
      if (counts[i]++ === 0) out[i] = value;
      else if (average) out[i] += (value - out[i]) / counts[i];
      else if (value > out[i] === highest) out[i] = value;
    }
  }
}

/** Positions this close to a voxel read that voxel alone. */
const SNAP = 1e-3;

class Sampler {
  readonly #model: Model;
  readonly #block: Block;
  readonly #stored: StoredArray;
  readonly #slopes: Float64Array;
  readonly #intercepts: Float64Array;

  constructor(model: Model, block: Block, stored: StoredArray) {
    const rescales = Array.from({ length: block.size[2] }, (_, z) =>
      model.values.rescale(z, block.time),
    );
    this.#model = model;
    this.#block = block;
    this.#stored = stored;
    this.#slopes = Float64Array.from(rescales, ({ slope }) => slope);
    this.#intercepts = Float64Array.from(rescales, ({ intercept }) => intercept);
  }

  fill({ origin, column, row, width, height }: Lattice, out: Float32Array): void {
    const { geometry } = this.#model;
    const frame = [...geometry.duals, geometry.normal];
    const [du, dv, dw] = frame.map((onto) => dot(column, onto));
    for (let y = 0; y < height; y++) {
      const [u, v, w] = frame.map((onto) => dot(along(origin, row, y), onto));
      this.#fillRow(out.subarray(y * width, (y + 1) * width), u, v, w, du, dv, dw);
    }
  }

  // The hot loop: one function, so that no number is boxed on its way through a call.
  #fillRow(
    out: Float32Array,
    u: number,
    v: number,
    w: number,
    du: number,
    dv: number,
    dw: number,
  ): void {
    const { geometry, values, shape } = this.#model;
    const { size, flat } = this.#block;
    const [stored, slopes, intercepts] = [this.#stored, this.#slopes, this.#intercepts];
    const [nx, ny, nz] = size;
    const [us, vs] = geometry.offsets;
    const {
      lut,
      padding: [firstPad, lastPad],
    } = values;
    const nearestOnly = shape.labels || lut !== undefined;
    const firstZ = geometry.sampledSlice(w);
    const dz = geometry.sampledSlice(w + dw) - firstZ;
    const linear = geometry.regular;

    for (let i = 0; i < out.length; i++) {
      out[i] = NaN;
      let z = linear ? firstZ + i * dz : geometry.sampledSlice(w + i * dw);
      if (!(z >= -0.5 && z < nz - 0.5)) continue;
      const k = (z + SNAP) | 0;
      let x = flat === 0 ? 0 : u + i * du - us[k] - (z - k) * (us[k + 1] - us[k]);
      let y = flat === 1 ? 0 : v + i * dv - vs[k] - (z - k) * (vs[k + 1] - vs[k]);
      if (!(x >= -0.5 && x < nx - 0.5 && y >= -0.5 && y < ny - 0.5)) continue;

      const nearestZ = (z + 0.5) | 0;
      const nearest = stored[((x + 0.5) | 0) + nx * (((y + 0.5) | 0) + ny * nearestZ)];
      if (nearest >= firstPad && nearest <= lastPad) continue;
      const [left, top] = [(x + SNAP) | 0, (y + SNAP) | 0];
      x = left < nx - 1 && x - left > SNAP ? x - left : 0;
      y = top < ny - 1 && y - top > SNAP ? y - top : 0;
      z = k < nz - 1 && z - k > SNAP ? z - k : 0;
      if (nearestOnly || x + y + z === 0) {
        out[i] = lut ? lookUp(lut, nearest) : nearest * slopes[nearestZ] + intercepts[nearestZ];
        continue;
      }

      // Each slice is rescaled before the two are blended.
      const right = x > 0 ? 1 : 0;
      const below = y > 0 ? nx : 0;
      let sum = 0;
      for (let slice = k, last = z > 0 ? k + 1 : k; slice <= last; slice++) {
        const at = left + nx * (top + ny * slice);
        const upper = stored[at] + x * (stored[at + right] - stored[at]);
        const lower = stored[at + below] + x * (stored[at + below + right] - stored[at + below]);
        const real = (upper + y * (lower - upper)) * slopes[slice] + intercepts[slice];
        sum += real * (slice === k ? 1 - z : z);
      }
      out[i] = sum;
    }
  }
}
