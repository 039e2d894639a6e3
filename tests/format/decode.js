// Writes the first layer of a .vxw file as the WebAssembly decoder gives it, fed in small pieces.
//
// node decode.js decoder.wasm IN.vxw BYTES_PER_VOXEL THRESHOLD BYTE_LIMIT LEVEL
import assert from "node:assert";
import { readFileSync } from "node:fs";

const [wasmPath, path, ...numbers] = process.argv.slice(2);
const [voxelBytes, threshold, limit, level] = numbers.map(Number);
const wasm = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(wasmPath))).exports;
const memory = (at, size) => Buffer.from(wasm.memory.buffer, at, size);
const file = readFileSync(path);

file.copy(memory(wasm.header_pointer(), wasm.header_bytes()));
assert.equal(wasm.open(), 0);
const end = Math.min(limit, wasm.field(7));
for (let held = 0; held < end; held += 333) {
  file.copy(memory(wasm.stream_pointer(), end), held, held, held + 333);
  assert.equal(wasm.advance(Math.min(held + 333, end)), 0);
}
const dims = [0, 1, 2].map((axis) => wasm.field(axis));
const [x, y, z] = dims.map((size) => Math.ceil(size / 2 ** level));
const bricks = Math.ceil(dims[0] / 32) * Math.ceil(dims[1] / 32);
const voxels = wasm.reserve(x * y * z * voxelBytes);
for (let slab = 0; slab < dims[2] / 16; slab++) {
  const out = voxels + slab * (16 >> level) * x * y * voxelBytes;
  assert.equal(wasm.decode(slab * bricks, bricks, level, threshold, out), 0);
}
process.stdout.write(memory(voxels, x * y * z * voxelBytes));
