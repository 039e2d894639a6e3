// Geometry, resampling, display and measurement, without a server.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as voxwire from "../../client-js/src/index.ts";
import { regionVoxels } from "../../client-js/src/measure.ts";
import { makeModel, reslice } from "../../client-js/src/reslice.ts";
import { randoms, Scan } from "./support/scans.js";

const { CONVENTION, ORIENTATIONS, vector } = voxwire;
const UNIT_AXES = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];

function modelOf(scan, description = {}, { axes = UNIT_AXES, labels = false } = {}) {
  const shape = { dims: scan.dims, channels: 1, times: 1, type: "int16", labels };
  const affine = [0, 1, 2].map((row) => [...axes.map((axis) => axis[row]), 0]);
  return makeModel(shape, {
    affine,
    spacing_mm: axes.map(vector.length),
    oriented: true,
    rescale: { slope: 1, intercept: 0 },
    ...description,
  });
}

const emptyScan = (dims) => new Scan(Int16Array, dims, () => 0);

function sample(model, scan, origin, slab) {
  const lattice = { origin, column: [1, 0, 0], row: [0, 1, 0], width: 1, height: 1 };
  return reslice(model, { channels: [scan.values], size: scan.dims, time: 0 }, lattice, slab)[0];
}

/** The red and alpha of each value. */
function painted(description, values, look = {}) {
  const pixels = new Uint8ClampedArray(4 * values.length);
  const raster = { width: values.length, height: 1, values: Float32Array.from(values) };
  voxwire.paint(modelOf(emptyScan([1, 1, 1]), description), raster, look, pixels);
  return {
    reds: values.map((_, i) => pixels[4 * i]),
    alphas: values.map((_, i) => pixels[4 * i + 3]),
  };
}

function assertNear(actual, expected, tolerance = 1e-6) {
  const [a, b] = [[actual].flat(), [expected].flat()];
  assert.ok(
    a.every((value, i) => Math.abs(value - b[i]) <= tolerance),
    `${a} is not ${b}`,
  );
}

test("left stays left in all 48 axis orders", () => {
  for (const order of ["012", "021", "102", "120", "201", "210"])
    for (let flips = 0; flips < 8; flips++) {
      const axes = [...order].map((axis, i) =>
        vector.scale(UNIT_AXES[axis], (flips >> i) & 1 ? -1 - i : 1 + i),
      );
      const { geometry } = modelOf(emptyScan([3, 4, 5]), {}, { axes });
      const chosen = voxwire.sliceAxes(geometry);
      for (const name of ORIENTATIONS) {
        const { right, down } = voxwire.sliceBasis(geometry, chosen[name], name);
        assertNear([...right, ...down], [...CONVENTION[name].right, ...CONVENTION[name].down]);
      }
    }
  assert.deepEqual(
    [
      [1, 0, 0],
      [0, -1, 0],
      [0.5, 0, -0.8],
    ].map(voxwire.directionLetters),
    ["L", "A", "IL"],
  );
});

test("on random sheared, uneven stacks, a ramp resamples to itself and points convert both ways", () => {
  const random = randoms(7);
  for (let round = 0; round < 40; round++) {
    const pole = vector.unit([random() - 0.5, random() - 0.5, random() - 0.5]);
    const turn = 6 * random();
    const axes = [
      [0.5 + random(), 0, 0],
      [0, 0.5 + random(), 0],
      [0, random() - 0.5, 1 + random()],
    ].map((axis) => vector.rotate(axis, pole, turn));
    const positions_mm = Array.from({ length: 7 }, (_, z) =>
      vector.scale(axes[2], z + 0.15 * random()),
    );
    const model = modelOf(emptyScan([6, 5, 7]), round % 2 ? { positions_mm } : {}, { axes });
    const ramp = (point) => vector.dot(point, [3, -2, 5]);
    const scan = new Scan(Float32Array, [6, 5, 7], (...voxel) =>
      ramp(model.geometry.toPatient(voxel)),
    );
    const voxel = [5 * random(), 4 * random(), 6 * random()];
    const point = model.geometry.toPatient(voxel);
    assertNear(model.geometry.toVoxel(point), voxel);
    assertNear(sample(model, scan, point), ramp(point), 0.03);
  }
});

test("a missing slice shows as a gap, and nothing is stretched over it", () => {
  const scan = new Scan(Int16Array, [2, 2, 5], (x, y, z) => 10 * z);
  const model = modelOf(scan, { positions_mm: [0, 1, 2, 6, 7].map((z) => [0, 0, z]) });
  assert.deepEqual(
    [1.5, 2.4, 4, 5.6, 7].map((z) => sample(model, scan, [0, 0, z])),
    [15, 20, NaN, 30, 40],
  );
  assert.equal(model.geometry.gaps, 1);
  assert.equal(model.geometry.voxelAt([0, 0, 4]), undefined);
});

test("each slice is rescaled before interpolation and before a slab's maximum", () => {
  const scan = new Scan(Int16Array, [1, 1, 3], () => 100);
  const model = modelOf(scan, {
    slice_rescale: [0.01, -2, 3].map((slope) => ({ slope, intercept: 0 })),
  });
  assert.equal(sample(model, scan, [0, 0, 0.5]), -99.5);
  assert.deepEqual(
    ["mip", "minip", "average"].map((mode) =>
      Math.round(sample(model, scan, [0, 0, 1], { mode, thickness_mm: 2 })),
    ),
    [300, -200, 34],
  );
});

test("a slab of whole stored slices equals the same slab sampled point by point", () => {
  const random = randoms(9);
  const scan = new Scan(
    Float32Array,
    [7, 6, 9],
    () => [NaN, Infinity, -5][Math.floor(12 * random())] ?? Math.round(99 * random()),
  );
  const slice_rescale = Array.from({ length: 9 }, () => ({
    slope: 2 * random() - 1,
    intercept: random(),
  }));
  const model = modelOf(scan, { slice_rescale, padding: [-5, -5] });
  const block = { channels: [scan.values], size: scan.dims, time: 0 };
  for (const mode of ["mip", "minip", "average"])
    for (const [axis, index, thickness_mm] of [
      [0, 5, 4],
      [1, 0, 2],
      [2, 4, 1],
    ]) {
      const lattice = voxwire.sliceLattice(model.geometry, axis, index);
      const slab = { mode, thickness_mm };
      // A row more, and it is no longer a stored slice.
      const [whole, sampled] = [lattice, { ...lattice, height: lattice.height + 1 }].map((over) =>
        [...reslice(model, block, over, slab)].map((value) => (Number.isNaN(value) ? 1e6 : value)),
      );
      assertNear(whole, sampled, 1e-4);
    }
});

test("labels are never interpolated, and a modality table is honoured", () => {
  const scan = new Scan(Int16Array, [2, 1, 1], (x) => 2 + 2 * x);
  assert.deepEqual(
    [0.4, 0.6].map((x) => sample(modelOf(scan, {}, { labels: true }), scan, [x, 0, 0])),
    [2, 4],
  );
  assert.equal(
    sample(modelOf(scan, { modality_lut: { first: 2, values: [7, 8, 9] } }), scan, [1, 0, 0]),
    9,
  );
});

test("MONOCHROME1 is inverted once, after the file's window or VOI table", () => {
  const window = { window_center: 100, window_width: 100 };
  assert.deepEqual(painted(window, [0, 70, 200]).reds, [0, 51, 255]);
  assert.deepEqual(painted({ ...window, inverted: true }, [0, 70, 200]).reds, [255, 204, 0]);
  assert.deepEqual(painted({ ...window, inverted: true }, [70], { inverted: true }).reds, [51]);
  const voi_lut = { first: 10, values: [0, 0.8, 1] };
  assert.deepEqual(painted({ voi_lut }, [5, 11, 99]).reds, [0, 204, 255]);
  assert.deepEqual(painted({ voi_lut }, [11], { window: [100, 100] }).reds, [0]);
});

test("NaN, infinity and padding are transparent, and an image of padding alone has a window", () => {
  assert.deepEqual(painted({}, [NaN, Infinity, -Infinity, 0]).alphas, [0, 0, 0, 255]);
  const scan = new Scan(Int16Array, [2, 1, 1], (x) => (x ? 5 : -2000));
  const model = modelOf(scan, {
    padded: true,
    padding: [-2000, -2000],
    histogram: Array(256).fill(0),
    histogram_range: [0, 0],
  });
  const slice = { axis: 2, index: 0, time: 0, width: 2, height: 1, stored: scan.values };
  assert.deepEqual([...voxwire.sliceRaster(model, slice).values], [NaN, 5]);
  assert.ok(voxwire.defaultWindow(model)[1] > 0);
});

test("lengths and areas are in millimetres only along axes that have a spacing", () => {
  const { geometry } = modelOf(
    emptyScan([9, 9, 9]),
    { spacing_mm: [2, 2, null] },
    {
      axes: [
        [2, 0, 0],
        [0, 2, 0],
        [0, 0, 1],
      ],
    },
  );
  assert.deepEqual(voxwire.distance(geometry, [0, 0, 0], [6, 8, 0]), { value: 10, unit: "mm" });
  assert.deepEqual(voxwire.distance(geometry, [0, 0, 0], [6, 0, 4]), { value: 5, unit: "px" });
  assertNear(voxwire.angle([1, 0, 0], [0, 0, 0], [1, 1, 0]), 45);
  const region = {
    shape: "rectangle",
    basis: CONVENTION.axial,
    corners: [
      [1, 1, 3],
      [7, 5, 3],
    ],
  };
  assert.deepEqual(voxwire.regionArea(geometry, region), { value: 24, unit: "mm" });
  assert.deepEqual([...regionVoxels(geometry, region)].map(String).sort(), [
    "1,1,3",
    "1,2,3",
    "2,1,3",
    "2,2,3",
    "3,1,3",
    "3,2,3",
  ]);
});
