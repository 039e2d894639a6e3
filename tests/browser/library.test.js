// The library as `npm pack` makes it, in Node, against a real server.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { launch, NEEDS_BROWSER, newPage } from "./support/browser.js";
import { startLink, startPrefixProxy } from "./support/proxies.js";
import { asymmetricScan, randoms, Scan, writeNifti } from "./support/scans.js";
import { PROGRAM, ROOT, scratchFolder, startServer } from "./support/server.js";

const run = promisify(execFile);
const folder = scratchFolder();
const installed = join(folder, "node_modules/voxwire/dist");
const random = randoms(5);
const ODD = [NaN, Infinity, -Infinity, -0, 1e-310, 1e300];
const ball = asymmetricScan([150, 131, 70]);
const labels = new Scan(
  Uint8Array,
  [70, 64, 40],
  (x, y, z) => ((x >> 2) * 7 + (y >> 1) * 3 + z + (random() < 0.1)) % 31,
);
const typed = [
  Uint8Array,
  Int8Array,
  Uint16Array,
  Int16Array,
  Uint32Array,
  Int32Array,
  Float32Array,
  Float64Array,
].map(
  (ArrayType) =>
    new Scan(ArrayType, [35, 33, 18, 2], (x, y) =>
      y === 16 && ODD[x] !== undefined ? ODD[x] : (random() - 0.5) * 2 ** 32,
    ),
);
let server, voxwire;

before(async () => {
  const pack = await run("npm", ["pack", "--silent", "--pack-destination", folder], {
    cwd: join(ROOT, "client-js"),
    env: { ...process.env, VOXWIRE: PROGRAM },
  });
  writeFileSync(join(folder, "package.json"), '{"type": "module"}');
  await run("npm", ["install", "--offline", "--no-audit", join(folder, pack.stdout.trim())], {
    cwd: folder,
  });
  voxwire = await import(join(installed, "index.js"));
  server = await startServer([
    writeNifti(join(folder, "ball.nii"), ball),
    writeNifti(join(folder, "labels.nii"), labels, { labels: true }),
    ...typed.map((scan) => writeNifti(join(folder, `${scan.values.constructor.name}.nii`), scan)),
  ]);
});
after(() => server.stop());

async function open(t, name, { port = server.port, ...options } = {}) {
  const client = await voxwire.connect(`http://127.0.0.1:${port}/#token=${server.token}`, options);
  t.after(() => client.close());
  return { client, volume: await client.open(server.id(name)) };
}

async function linkFor(t) {
  const link = await startLink(server.port);
  t.after(() => link.close());
  return link;
}

const until = (listeners, holds) =>
  new Promise((resolve) => (holds() ? resolve() : listeners.add(() => holds() && resolve())));
const assertSame = (actual, expected) =>
  assert.ok(
    actual.constructor === expected.constructor &&
      actual.length === expected.length &&
      actual.every((value, i) => Object.is(value, expected[i])),
  );

test("the example in the manual runs, and type-checks", async (t) => {
  const own = await startServer([join(folder, "ball.nii")]);
  t.after(() => own.stop());
  const [, example] = readFileSync(join(ROOT, "docs/library.md"), "utf8").match(/```js\n(.*?)```/s);
  assert.ok(example.trim().split("\n").length <= 10);
  writeFileSync(join(folder, "example.ts"), example);
  writeFileSync(join(folder, "example.js"), example);
  const { stdout } = await run(process.execPath, ["example.js", own.url], { cwd: folder });
  assert.equal(stdout, `150 131 ${ball.at([0, 0, 10])}\n[ ${ball.at([20, 30, 10])} ]\n`);
  assert.equal(readFileSync(join(folder, "bone.png")).toString("latin1", 1, 4), "PNG");
  const modules = join(ROOT, "client-js/node_modules");
  const flags = [
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--types",
    "node",
    "--typeRoots",
    join(modules, "@types"),
  ];
  await run(join(modules, ".bin/tsc"), [...flags, "example.ts"], { cwd: folder });
});

for (const scan of typed)
  test(`${scan.values.constructor.name}: slices from the server and from the planes equal the source`, async (t) => {
    const { volume } = await open(t, scan.values.constructor.name);
    const places = [
      [0, 34, 0],
      [1, 16, 1],
      [2, 17, 1],
    ];
    for (const [axis, index, time] of places)
      assertSame((await volume.slice(axis, index, { time })).stored, scan.slice(axis, index, time));
    const copy = volume.load();
    await copy.done;
    for (const [axis, index, time] of places)
      assertSame((await copy.slice(axis, index, time)).stored, scan.slice(axis, index, time));
  });

test("a copy sharpens as planes arrive, and says when it is exact", async (t) => {
  const { volume } = await open(t, "ball");
  const source = ball.slice(2, 35);
  const errors = [];
  for (const share of [0.03, 0.4, 1]) {
    const end = Math.round(share * volume.details.stream_bytes);
    const copy = volume.load(end);
    await until(copy.onProgress, () => copy.received === end);
    const { stored, exact } = await copy.slice(2, 35);
    assert.equal(exact, share === 1);
    errors.push(
      source.reduce((sum, value, i) => sum + Math.abs(value - stored[i]), 0) / source.length,
    );
    // Measurements never read the preview.
    assert.deepEqual(await volume.valueAt([70, 60, 35]), [ball.at([70, 60, 35])]);
  }
  assert.ok(errors[0] < 100 && errors[1] < errors[0] && errors[2] === 0, String(errors));
});

test("labels are never shown from an early plane", async (t) => {
  const { volume } = await open(t, "labels");
  const end = volume.details.stream_bytes >> 1;
  const copy = volume.load(end);
  await until(copy.onProgress, () => copy.received === end);
  assert.equal(await copy.slice(0, 30), undefined);
  await volume.load().done;
  assertSame((await copy.slice(0, 30)).stored, labels.slice(0, 30));
});

test("after a lost connection it resumes, answers what was open, and fetches nothing twice", async (t) => {
  const link = await linkFor(t);
  const { volume } = await open(t, "ball", { port: link.port });
  const total = volume.details.stream_bytes;
  const asked = t.mock.method(WebSocket.prototype, "send");
  link.allow(total / 2);
  const copy = volume.load();
  await until(copy.onProgress, () => link.bytesDown > total / 2);
  const slice = volume.slice(1, 7);
  link.cut();
  await until(volume.onStatus, () => volume.status === "reconnecting");
  await copy.slice(2, 0); // The worker has now taken all that arrived.
  const held = copy.received;
  link.allow(Infinity);
  await copy.done;
  const offsets = asked.mock.calls
    .map((call) => JSON.parse(call.arguments[0]))
    .filter(({ type }) => type === "planes")
    .map(({ offset }) => offset);
  assert.ok(held > 0 && held < total);
  assert.deepEqual(offsets, [0, held]);
  assertSame((await slice).stored, ball.slice(1, 7));
  for (let z = 0; z < 70; z++) assertSame((await copy.slice(2, z)).stored, ball.slice(2, z));
});

test("cancelling one caller leaves the others their slice", async (t) => {
  const { volume } = await open(t, "ball");
  const abort = new AbortController();
  const [shared, alone] = [3, 4].map((index) => volume.slice(2, index, { signal: abort.signal }));
  const kept = volume.slice(2, 3);
  abort.abort();
  for (const request of [shared, alone]) await assert.rejects(request, { code: "cancelled" });
  assertSame((await kept).stored, ball.slice(2, 3));
  assertSame((await volume.slice(2, 4)).stored, ball.slice(2, 4));
});

test("a volume over the budget is read slice by slice, within it", async (t) => {
  const { client, volume } = await open(t, "ball", { memoryBytes: 2e6 });
  assert.throws(() => volume.load(), { code: "limit" });
  const slices = await Promise.all(Array.from({ length: 70 }, (_, z) => volume.slice(2, z)));
  slices.forEach(({ stored }, z) => assertSame(stored, ball.slice(2, z)));
  assert.ok(client.memory.used > 0 && client.memory.used <= 2e6 / 8);
  volume.close();
  assert.equal(client.memory.used, 0);
});

test("a stream of views ends with the last one's lossless picture", async (t) => {
  const { volume } = await open(t, "ball");
  const stream = volume.pictureStream();
  const views = [0, 10, 20, 30].map((yaw_deg) => ({
    mode: "mip",
    size: [96, 64],
    camera: { yaw_deg },
  }));
  for (const view of views) stream.show(view, true);
  const last = await new Promise((resolve) =>
    stream.onPicture.add(
      (picture) => picture.final && picture.asked === views[3] && resolve(picture),
    ),
  );
  const direct = await volume.picture({ ...views[3], format: "png" });
  assert.deepEqual(await last.image.bytes(), await direct.image.bytes());
  stream.show({ size: [0, 0] });
  assert.match((await new Promise((resolve) => stream.onError.add(resolve))).message, /size/);
});

test("failures name their cause", async (t) => {
  const { client, volume } = await open(t, "ball");
  await assert.rejects(voxwire.connect(server.url, { token: "wrong" }), { code: "denied" });
  await assert.rejects(client.open("0123456789abcdef"), { code: "not_found" });
  await assert.rejects(volume.slice(2, 70), { code: "invalid", message: /no slice 70/ });
  const report = await client.upload([
    new File([readFileSync(join(folder, "ball.nii")).subarray(0, 9999)], "cut.nii"),
  ]);
  assert.deepEqual([report.volumes.length, report.problems.length], [0, 1]);
});

test("a guest opens one volume, until the link is revoked", async (t) => {
  const { client } = await open(t, "ball");
  const link = await client.createLink(server.id("ball"));
  const { client: guest, volume } = await open(t, "ball", { token: link.token });
  await assert.rejects(guest.open(server.id("labels")), { code: "denied" });
  await client.revokeLink(link.id);
  await until(volume.onStatus, () => volume.status === "closed");
  await assert.rejects(volume.slice(2, 0), { code: "denied" });
});

test("in Chromium, every decoded voxel equals the source", NEEDS_BROWSER, async (t) => {
  const types = {
    "index.js": "text/javascript",
    "worker.js": "text/javascript",
    "decoder.wasm": "application/wasm",
  };
  const files = Object.entries(types).map(([name, type]) => [
    `/${name}`,
    { type, body: readFileSync(join(installed, name)) },
  ]);
  const proxy = await startPrefixProxy(server.port, "/pacs", {
    ...Object.fromEntries(files),
    "/": { type: "text/html", body: "" },
  });
  const browser = await launch();
  const page = await newPage(t, browser, `http://127.0.0.1:${proxy.port}/`);
  t.after(() => browser.close().then(proxy.close));
  const decoded = await page.evaluate(
    async ([token, id]) => {
      const { connect } = await import("/index.js");
      const volume = await (await connect(`${location.origin}/pacs`, { token })).open(id);
      const text = ({ stored }) => new Uint8Array(stored.buffer).toBase64();
      const sent = text(await volume.slice(0, 99));
      const copy = volume.load();
      await copy.done;
      return [
        sent,
        ...(await Promise.all(Array.from({ length: 70 }, (_, z) => copy.slice(2, z).then(text)))),
      ];
    },
    [server.token, server.id("ball")],
  );
  const [sent, ...slices] = decoded.map((text) => Buffer.from(text, "base64"));
  assert.ok(sent.equals(Buffer.from(ball.slice(0, 99).buffer)));
  assert.ok(Buffer.concat(slices).equals(Buffer.from(ball.values.buffer)));
});

const real = join(process.env.VOXWIRE_TEST_DATA ?? "", "volumes");

test(
  "real scans decode to the sums that other readers give",
  { skip: !existsSync(real) && "VOXWIRE_TEST_DATA names no folder" },
  async (t) => {
    const rows = readFileSync(join(real, "expected.tsv"), "utf8")
      .split("\n")
      .map((line) => line.split("\t"));
    const wanted = rows.filter(([path]) => /^(ct_head_tilt|pet_)/.test(path));
    const own = await startServer(wanted.map(([path]) => join(real, path)));
    const client = await voxwire.connect(own.url);
    t.after(() => own.stop(client.close()));
    const { volumes } = await client.list();
    for (const [path, size, , , expected] of wanted) {
      const volume = await client.open(volumes.find(({ dims }) => dims.join("x") === size).id);
      await volume.load().done;
      let sum = 0;
      for (let z = 0; z < volume.shape.dims[2]; z++)
        for (const value of (await volume.slice(2, z)).stored)
          sum += volume.values.real(value, z, 0);
      assert.ok(Math.abs(sum / expected - 1) < 1e-6, `${path}: ${sum}`);
    }
  },
);
