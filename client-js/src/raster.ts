// Real values on an even grid in the patient: what a pane draws.
import { otherAxes, type Geometry } from "./geometry/geometry.ts";
import { along, length, scale, type Vec3 } from "./geometry/vector.ts";
import { reslice, type Lattice, type Model } from "./reslice.ts";
import type { Axis, Slice } from "./types.ts";
import { lookUp } from "./values.ts";

/** Uneven slices are redrawn on at most this many rows. */
const MAX_ROWS = 4096;

export interface Raster extends Lattice {
  /** One whole image after another, for each channel. NaN is padding, a gap, or outside. */
  values: Float32Array;
  exact: boolean;
}

/**
 * A slice as real values. Where the slices that it crosses are uneven, each keeps its place.
 * The memory of a `spent` raster may be reused.
 */
export function sliceRaster(model: Model, slice: Slice, spent?: Raster): Raster {
  const { geometry } = model;
  const lattice = sliceLattice(geometry, slice.axis, slice.index);
  if (geometry.regular || slice.axis === 2)
    return { ...lattice, values: realValues(model, slice, spent?.values), exact: slice.exact };

  const size = geometry.dims.with(slice.axis, 1) as Vec3;
  const area = slice.width * slice.height;
  const channels = Array.from({ length: model.shape.channels }, (_, channel) =>
    slice.stored.subarray(channel * area, (channel + 1) * area),
  );
  const even = evenRows(geometry, lattice);
  const block = { channels, size, time: slice.time, flat: slice.axis };
  return { ...even, values: reslice(model, block, even), exact: slice.exact };
}

export function sliceLattice(geometry: Geometry, axis: Axis, index: number): Lattice {
  const [u, v] = otherAxes(axis);
  return {
    origin: geometry.toPatient([0, 0, 0].with(axis, index) as Vec3),
    column: geometry.steps[u],
    row: geometry.steps[v],
    width: geometry.dims[u],
    height: geometry.dims[v],
  };
}

function evenRows(geometry: Geometry, lattice: Lattice): Lattice {
  const { origin, row, height } = lattice;
  const wanted = Math.max(2 * height, (length(row) * height) / geometry.finest);
  const rows = Math.ceil(Math.min(wanted, Math.max(MAX_ROWS, height)));
  // One mean step of margin at each end holds the outer halves of the first and last slices.
  const step = (height + 1) / rows;
  return {
    ...lattice,
    origin: along(origin, row, step / 2 - 1),
    row: scale(row, step),
    height: rows,
  };
}

function realValues({ values }: Model, slice: Slice, spent?: Float32Array): Float32Array {
  const { stored, width, height } = slice;
  const { lut } = values;
  const [firstPad, lastPad] = values.padding;
  const real = spent?.length === stored.length ? spent : new Float32Array(stored.length);
  for (let line = 0; line * width < stored.length; line++) {
    const z = slice.axis === 2 ? slice.index : line % height;
    const { slope, intercept } = values.rescale(z, slice.time);
    for (let i = line * width, end = i + width; i < end; i++) {
      const value = stored[i];
      if (value >= firstPad && value <= lastPad) real[i] = NaN;
      else real[i] = lut ? lookUp(lut, value) : value * slope + intercept;
    }
  }
  return real;
}
