// Slow and broken links, small memories, frames and prefixes.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { difference, NEEDS_BROWSER, openTab, wholeVolume } from "./support/browser.js";
import { startLink, startPrefixProxy } from "./support/proxies.js";
import { asymmetricScan, Scan, writeDicom, writeNifti } from "./support/scans.js";
import { CHEST_TAGS, panesOf, useWard } from "./support/ward.js";

/** It does not fit a budget of 16 MB. */
const large = asymmetricScan([192, 192, 128]);

const ward = useWard(
  (folder) => {
    writeDicom(join(folder, "large"), large, { ...CHEST_TAGS, SeriesDescription: "Large" });
    const organs = new Scan(Uint8Array, [48, 48, 32], (x, y) =>
      x < 20 && y > 8 ? 1 + (y >> 4) : 0,
    );
    writeNifti(join(folder, "organs.nii"), organs, {
      labels: true,
      axes: [
        [6, 0, 0],
        [0, 6, 0],
        [0, 0, 8],
      ],
    });
  },
  // A name other than localhost is not a secure context, though it leads to loopback.
  {
    browser: ["--host-resolver-rules=MAP viewer.test 127.0.0.1", "--no-proxy-server"],
    server: ["--hosts", "viewer.test"],
  },
);

describe("thin clients", NEEDS_BROWSER, () => {
  test("a preview says so and gives no values; after a lost connection it becomes exact", async (t) => {
    const link = await startLink(ward.server.port, { megabits: 8 });
    t.after(() => link.close());
    const { page, axial } = await ward.visit(
      t,
      ward.url({ volume: ward.server.id("Large") }, `http://127.0.0.1:${link.port}/`),
    );
    await page.waitForFunction(() => document.querySelector(".loading")?.dataset.bytes > 1e5);
    await axial.settle();
    link.allow(0);

    await page.mouse.move(...(await axial.place([0.4, 0.4])));
    for (let i = 0; i < 3; i++) await page.keyboard.press("PageUp");
    await axial.settle("preview");
    assert.equal(await axial.caption("position"), "95 / 128");
    assert.equal(await axial.caption("badge"), "Preview · not exact");
    assert.match(await axial.caption("value"), /^…/);
    assert.ok(Math.abs((await axial.colors([0.45, 0.45]))[0][0] - 124) < 15);
    await page.keyboard.press("e");
    await axial.drag([0.42, 0.42], [0.48, 0.48]);
    await openTab(page, "Measure");
    await page.getByText("Measuring…").waitFor();

    link.cut();
    await page.getByText("Reconnecting…").waitFor();
    link.allow(Infinity);
    const { value, voxel } = await axial.probe([0.4, 0.4]);
    assert.deepEqual([voxel[2], value], [94, large.at(voxel) - 1024]);
    assert.equal(await axial.caption("badge"), "");
    await page.getByText(/^Mean/).waitFor();
  });

  test("over the budget, slices, oblique planes and slabs look as they do from a local copy", async (t) => {
    const images = [];
    for (const memory of [512, 16]) {
      const { page, axial, coronal } = await ward.open(t, "Large", { memory });
      await page.getByText(memory > 16 ? "Whole volume exact" : "Slices on demand").waitFor();
      const taken = [];
      const take = async (pane) => {
        const { value, voxel } = await pane.probe([0.4, 0.4]);
        assert.equal(value, large.at(voxel) - 1024);
        taken.push(await pane.image());
      };
      await take(axial);
      for (let i = 0; i < 6; i++) await page.keyboard.press("]");
      await take(coronal);
      assert.equal(await coronal.caption("title"), "Coronal · oblique");
      await page.getByRole("slider", { name: "Thickness" }).fill("100");
      await take(axial);
      images.push(taken);
    }
    const [local, remote] = images;
    assert.equal(difference(local[0], remote[0]), 0);
    assert.ok(difference(local[0], local[2]) > 3);
    for (const i of [1, 2])
      assert.ok(difference(local[i], remote[i]) < 2, `${i}: ${difference(local[i], remote[i])}`);
  });

  test("an overlay is drawn in its place, and its label is read out", async (t) => {
    const { page, axial } = await ward.open(t, "Large", { memory: 16 });
    await openTab(page, "Series");
    await page
      .getByRole("group", { name: "organs" })
      .getByRole("button", { name: "Overlay" })
      .click();
    await page.mouse.move(...(await axial.place([0.35, 0.45])));
    await axial.waitForCaption("value", /HU · label 2/);
    await axial.settle();
    const [inside, outside] = await axial.colors([0.35, 0.45], [0.65, 0.45]);
    assert.ok(
      Math.max(...inside) - Math.min(...inside) > 50 && new Set(outside).size === 1,
      `${inside} ${outside}`,
    );
  });

  test("it works in a frame, under a prefix, outside a secure context, and leaves nothing behind", async (t) => {
    const files = {};
    const proxy = await startPrefixProxy(ward.server.port, "/ris/images", files);
    t.after(() => proxy.close());
    const origin = `http://viewer.test:${proxy.port}`;
    files["/"] = {
      type: "text/html",
      body: `<iframe width=1200 height=760 src="${ward.url({ accession: "A100" }, `${origin}/ris/images/`)}"></iframe>`,
    };
    const { page } = await ward.visit(t);
    const requested = [];
    page.on("request", (request) => requested.push(request.url()));
    await page.goto(origin);
    const frame = page.frames()[1];
    await wholeVolume(frame);
    const { axial, render } = panesOf(frame);
    for (const pane of [axial, render]) await pane.settle();
    assert.match(await axial.caption("value"), new RegExp(`^${large.at([96, 96, 64]) - 1024} HU`));

    const found = await frame.evaluate(async () => ({
      powers: [
        isSecureContext,
        typeof SharedArrayBuffer,
        document.createElement("canvas").getContext("webgl"),
      ],
      stored: [
        document.cookie,
        localStorage.length,
        Object.values(sessionStorage),
        await indexedDB.databases(),
        document.title,
      ],
    }));
    assert.deepEqual(found, {
      powers: [false, "undefined", null],
      stored: ["", 0, [ward.server.token], [], "voxwire"],
    });
    assert.deepEqual(
      requested.filter((url) => !url.startsWith(`${origin}/ris/images/`)),
      [`${origin}/`],
    );
    assert.doesNotMatch(frame.url(), /token|A100/);
  });
});
