// Times the WebAssembly decoder against @cornerstonejs/codec-openjph, on one core. codec.py runs it.
//
// node wasm.js decoder.wasm VOLUME.vxw VOLUME.raw FOLDER_OF_HTJ2K_SLICES FOLDER_WITH_THE_PEER
import assert from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const [wasmPath, vxwPath, rawPath, slicesFolder, peerFolder] = process.argv.slice(2);
const expected = readFileSync(rawPath);

function medianSpeed(decode) {
  const times = Array.from({ length: 5 }, () => {
    const start = performance.now();
    decode();
    return performance.now() - start;
  });
  return expected.length / 2 / times.sort((a, b) => a - b)[2] / 1000;
}

// Copying the stream in and checking its checksums count too.
function voxwire() {
  const wasm = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(wasmPath))).exports;
  const file = readFileSync(vxwPath);
  const memory = (at, size) => Buffer.from(wasm.memory.buffer, at, size);
  let voxels = 0;
  const speed = medianSpeed(() => {
    file.copy(memory(wasm.header_pointer(), wasm.header_bytes()));
    assert.equal(wasm.open(), 0);
    const [x, y, z, streamBytes] = [0, 1, 2, 7].map((field) => wasm.field(field));
    voxels = wasm.reserve(expected.length);
    file.copy(memory(wasm.stream_pointer(), streamBytes));
    assert.equal(wasm.advance(streamBytes), 0);
    const bricks = Math.ceil(x / 32) * Math.ceil(y / 32);
    for (let slab = 0; slab < z / 16; slab++)
      assert.equal(wasm.decode(slab * bricks, bricks, 0, 0, voxels + slab * 16 * x * y * 2), 0);
  });
  assert(memory(voxels, expected.length).equals(expected));
  return speed;
}

async function openjph() {
  const load = createRequire(join(peerFolder, "package.json"))(
    "@cornerstonejs/codec-openjph/wasmjs",
  );
  const decoder = new (await load({ print() {} })).HTJ2KDecoder();
  const slices = readdirSync(slicesFolder)
    .sort()
    .map((name) => readFileSync(join(slicesFolder, name)));
  const speed = medianSpeed(() => {
    for (const slice of slices) {
      decoder.getEncodedBuffer(slice.length).set(slice);
      decoder.decode();
    }
  });
  const last = Buffer.from(decoder.getDecodedBuffer());
  assert(last.equals(expected.subarray(-last.length)));
  return speed;
}

console.log(JSON.stringify([voxwire(), await openjph()]));
