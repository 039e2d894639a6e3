#!/usr/bin/env node
// Times the viewer in Chromium, behind a link of 30 Mbit/s with a round trip of 10 ms.
//
//   node tests/bench/viewer.js SCAN [--runs 5] [--round-trip 10] [--patience 10] [opening] [large] [size]
//
// SCAN is anything that voxwire imports as one CT.
// Each run waits up to --patience seconds for the machine to be idle.
import { execFileSync } from "node:child_process";
import { closeSync, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";

import { launch, Pane, wholeVolume } from "../browser/support/browser.js";
import { startLink } from "../browser/support/proxies.js";
import { niftiHeader, randoms, Scan } from "../browser/support/scans.js";
import { ROOT, scratchFolder, startServer } from "../browser/support/server.js";
import { driveFrames, watchOpening } from "./viewer-page.js";

const MEGABITS = 30;
const COARSE_RMS = 45;
const LARGE_DIMS = [512, 512, 3000];

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "5" },
    patience: { type: "string", default: "10" },
    "round-trip": { type: "string", default: "10" },
  },
});
const [scan, ...chosen] = positionals;

function report(what, values, unit, target) {
  const sorted = values.toSorted((a, b) => a - b);
  const [median, least, most] = [sorted[sorted.length >> 1], sorted[0], sorted.at(-1)].map(
    (value) => value.toFixed(value < 100 ? 1 : 0),
  );
  console.log(
    `${what.padEnd(44)} ${`${median} ${unit}`.padEnd(15)} ${`(${least} to ${most})`.padEnd(20)} ${target}`,
  );
}

/** The fewest bytes of the stream, to 1%, whose RMS error over the whole volume is under the limit. */
async function findCoarseBytes(server) {
  execFileSync(process.execPath, [join(ROOT, "client-js/build.js"), "library"]);
  const { connect } = await import("../../client-js/dist/index.js");
  const client = await connect(server.url, { memoryBytes: 2e9 });
  const [{ id, dims, stream_bytes }] = await server.volumes();
  const whole = await client.open(id);
  await whole.load().done;
  const errorAt = async (bytes) => {
    const volume = await client.open(id);
    const copy = volume.load(bytes);
    await new Promise((resolve) => copy.onProgress.add(() => copy.received === bytes && resolve()));
    let squares = copy.ready ? 0 : Infinity;
    for (let z = 0; copy.ready && z < dims[2]; z++) {
      const [{ stored: coarse }, { stored: exact }] = await Promise.all([
        copy.slice(2, z),
        whole.slice(2, z),
      ]);
      const { slope } = whole.values.rescale(z, 0);
      for (let i = 0; i < exact.length; i++) squares += ((coarse[i] - exact[i]) * slope) ** 2;
    }
    volume.close();
    return Math.sqrt(squares / (dims[0] * dims[1] * dims[2]));
  };
  let [low, high] = [0, Math.round(stream_bytes / 16)];
  if ((await errorAt(high)) >= COARSE_RMS) [low, high] = [high, stream_bytes];
  while (high - low > high / 100) {
    const middle = (low + high) >> 1;
    if ((await errorAt(middle)) < COARSE_RMS) high = middle;
    else low = middle;
  }
  client.close();
  return high;
}

/** The server, the link and the browser share the cores, so anything else spoils the figures. */
async function quietSecond() {
  const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0) / cpus().length;
  for (let waited = 0; waited < Number(options.patience); waited++) {
    const before = idleMs();
    await sleep(1000);
    if (idleMs() - before > 850) return;
  }
  console.log("The machine is busy; this run is timed anyway.");
}

/** With a new server and a new browser, goes to the library and clicks the only volume. */
async function visit(data, coarseBytes, measure) {
  const server = await startServer([], { data });
  const link = await startLink(server.port, {
    megabits: MEGABITS,
    roundTripMs: Number(options["round-trip"]),
  });
  const browser = await launch();
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(300_000);
  await page.goto(`http://127.0.0.1:${link.port}/#token=${server.token}`);
  await page.locator(".tile img").hover();
  await quietSecond();
  await page.locator(".tile a").hover();
  const watch = await page.evaluateHandle(watchOpening, coarseBytes);
  await page.mouse.down();
  await page.mouse.up();
  const when = (name) => watch.evaluate((watch, name) => watch[name], name);
  const result = await measure({ page, browser, when });
  await browser.close();
  link.close();
  await server.stop();
  return result;
}

async function repeat(run) {
  const results = [];
  for (let i = 0; i < Number(options.runs); i++) {
    results.push(await run());
    console.log(
      `  ${Object.entries(results[i])
        .map(([name, value]) => `${name} ${value.toFixed(0)}`)
        .join(", ")}`,
    );
  }
  return (name) => results.map((result) => result[name]);
}

/** The most that the page's process has held, with its workers, their WebAssembly and Chromium's own code. */
async function peakMegabytes(browser) {
  const { processInfo } = await (
    await browser.newBrowserCDPSession()
  ).send("SystemInfo.getProcessInfo");
  const peakOf = ({ id }) =>
    readFileSync(`/proc/${id}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1] * 1.024e-3;
  return Math.max(...processInfo.filter(({ type }) => type === "renderer").map(peakOf));
}

async function opening() {
  const data = scratchFolder();
  const server = await startServer([scan], { data });
  const [{ stream_bytes }] = await server.volumes();
  const coarseBytes = await findCoarseBytes(server);
  await server.stop();
  const wireMs = (8 * stream_bytes) / (MEGABITS * 1000);
  console.log(
    `${stream_bytes} bytes take ${wireMs.toFixed(0)} ms on the wire; the first ${coarseBytes} give an RMS error under ${COARSE_RMS}`,
  );

  const each = await repeat(() =>
    visit(data, coarseBytes, async ({ page, browser, when }) => {
      const result = {};
      for (const name of ["whole", "slice", "panes", "coarse", "longestTask"])
        result[name] = await when(name);
      await wholeVolume(page);
      const axial = new Pane(page, "Axial");
      await new Pane(page, "3D").settle();
      await page.mouse.move(...(await axial.place([0.3, 0.3])));
      result.scrolling = await axial.canvas.evaluate(driveFrames, "scroll");
      await page.mouse.down();
      result.windowing = await axial.canvas.evaluate(driveFrames, "window");
      await page.mouse.up();
      return { ...result, memory: await peakMegabytes(browser) };
    }),
  );
  report("The exact slice in view", each("slice"), "ms", "at most 250");
  report("All three panes exact", each("panes"), "ms", "at most 400");
  report("A far slice shown from the coarse copy", each("coarse"), "ms", "at most 600");
  report(
    "The whole volume exact, beyond its wire time",
    each("whole").map((ms) => 100 * (ms / wireMs - 1)),
    "%",
    "at most 10",
  );
  report("Tasks of 50 ms or more while loading: longest", each("longestTask"), "ms", "none (0)");
  report("Scrolling", each("scrolling"), "frames/s", "60");
  report("Window and level", each("windowing"), "frames/s", "60");
  report("Peak memory of the page's process", each("memory"), "MB", "at most 512");
}

/** A body that changes along its length, under noise that makes it as hard to compress as a real CT. */
function writeLargeScan(path) {
  const [width, height, depth] = LARGE_DIMS;
  const random = randoms(3);
  const file = openSync(path, "w");
  writeSync(
    file,
    niftiHeader(Int16Array, LARGE_DIMS, {
      axes: [
        [0.7, 0, 0],
        [0, 0.7, 0],
        [0, 0, 0.6],
      ],
    }),
  );
  for (let z = 0; z < depth; z++) {
    const girth = (0.38 + 0.06 * Math.sin(z / 150)) * width;
    const { values } = new Scan(Int16Array, [width, height, 1], (x, y) => {
      const [body, spine] = [(x - 256) ** 2 + 2 * (y - 256) ** 2, (x - 256) ** 2 + (y - 330) ** 2];
      return (
        (spine < 900 && z % 50 > 8 ? 700 : body < girth ** 2 ? 40 : -950) +
        90 * (random() - random())
      );
    });
    writeSync(file, values);
  }
  closeSync(file);
}

async function large() {
  const [data, path] = [scratchFolder(), join(scratchFolder(), "large.nii")];
  writeLargeScan(path);
  await (await startServer([path], { data })).stop();
  rmSync(path);
  const each = await repeat(() =>
    visit(data, Infinity, async ({ page, browser, when }) => {
      const [slice, panes] = [await when("slice"), await when("panes")];
      // Enough slices to fill the cache and turn it over.
      await page.keyboard.press("Home");
      await page.getByRole("slider", { name: "Speed" }).fill("60");
      await page.getByRole("button", { name: "Play" }).click();
      await new Pane(page, "Axial").waitForCaption("position", /^27\d\d \//);
      return { slice, panes, memory: await peakMegabytes(browser) };
    }),
  );
  report("3,000 slices: the exact slice in view", each("slice"), "ms", "at most 250");
  report("3,000 slices: all three panes exact", each("panes"), "ms", "");
  report("3,000 slices: peak memory of the process", each("memory"), "MB", "at most 512");
}

async function size() {
  const server = await startServer([]);
  let bytes = 0;
  for (const name of ["", "icon.svg", "viewer.css", "viewer.js", "worker.js", "decoder.wasm"])
    bytes += Number(
      (await server.request(name, { headers: { "Accept-Encoding": "gzip" } })).headers.get(
        "Content-Length",
      ),
    );
  await server.stop();
  report("The viewer's code and WebAssembly, gzipped", [bytes / 1000], "KB", "at most 300");
}

const BENCHMARKS = { opening, large, size };
if (!scan || chosen.some((name) => !(name in BENCHMARKS)))
  throw new Error("usage: viewer.js SCAN [--runs N] [--round-trip MS] [opening] [large] [size]");
for (const name of chosen.length ? chosen : Object.keys(BENCHMARKS)) {
  console.log(`\n${name}: median (range) of ${options.runs} runs`);
  await BENCHMARKS[name]();
}
