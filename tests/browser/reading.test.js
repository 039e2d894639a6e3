// Reading a volume: what the panes show, and the mouse, keyboard and touch that move them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  bounds,
  difference,
  NEEDS_BROWSER,
  openTab,
  Pane,
  press,
  wholeVolume,
} from "./support/browser.js";
import { Scan, writeDicom, writeNifti } from "./support/scans.js";
import { CHEST_TAGS, hounsfield, useWard } from "./support/ward.js";

const TILT = 0.35;
/** Uneven steps along the table, under a tilted gantry. */
const tableAt = (z) => (z < 20 ? 2 * z : 40 + 3 * (z - 20));
const tiltedBall = new Scan(Int16Array, [64, 64, 36], (x, y, z) => {
  const point = [
    1.5 * x - 48,
    1.5 * y * Math.cos(TILT) - 45,
    tableAt(z) - 1.5 * y * Math.sin(TILT) - 25,
  ];
  return Math.hypot(...point) < 28 ? 2100 : 0;
});

const ward = useWard((folder) => {
  const reordered = new Scan(Int16Array, [48, 80, 96], (x, y, z) =>
    hounsfield([95 - z, 79 - y, x]),
  );
  writeNifti(join(folder, "reordered.nii"), reordered, {
    axes: [
      [0, 0, 2],
      [0, -1.5, 0],
      [-1.5, 0, 0],
    ],
  });
  writeNifti(
    join(folder, "beating.nii"),
    new Scan(Int16Array, [24, 24, 8, 5], (x, y, z, time) => 100 * time + z),
  );
  writeNifti(join(folder, "long.nii"), new Scan(Int16Array, [48, 48, 3000], (x, y, z) => z));
  writeDicom(join(folder, "tilted"), tiltedBall, {
    ...CHEST_TAGS,
    SeriesDescription: "Tilted",
    ImageOrientationPatient: [1, 0, 0, 0, Math.cos(TILT).toFixed(7), -Math.sin(TILT).toFixed(7)],
    ImagePositionPatient: (z) => [0, 0, tableAt(z)],
  });
  writeDicom(
    join(folder, "film"),
    new Scan(Int16Array, [100, 100, 1], (x) => (x < 50 ? 0 : 2200)),
    {
      ...CHEST_TAGS,
      ...{
        SeriesDescription: "Film",
        Modality: "OT",
        SOPClassUID: "1.2.840.10008.5.1.4.1.1.7",
        PhotometricInterpretation: "MONOCHROME1",
      },
      ...{
        LossyImageCompression: "01",
        PixelSpacing: undefined,
        ImageOrientationPatient: undefined,
        ImagePositionPatient: undefined,
      },
    },
  );
});

const letters = (pane) =>
  Promise.all(["top", "right", "bottom", "left"].map((edge) => pane.caption(edge)));

describe("reading", NEEDS_BROWSER, () => {
  test("each pane's values and greys are the source's, and scrolling moves through it", async (t) => {
    const { page, axial, coronal, sagittal } = await ward.open(t, "Chest");
    for (const pane of [axial, coronal, sagittal])
      for (const place of [
        [0.4, 0.42],
        [0.25, 0.8],
      ]) {
        const { text, voxel } = await pane.probe(place);
        assert.equal(text, `${hounsfield(voxel)} HU`);
        const [[grey]] = await pane.colors(place);
        assert.ok(
          Math.abs(grey - (255 * (hounsfield(voxel) + 900)) / 2000) < 14,
          `${grey} for ${text}`,
        );
      }
    await wholeVolume(page);
    assert.equal((await axial.probe([0.4, 0.42])).voxel[2], 24);
    await page.mouse.wheel(0, 100);
    await axial.waitForCaption("position", "24 / 48");
    for (const key of ["ArrowUp", "PageUp"]) await page.keyboard.press(key);
    const { value, voxel } = await axial.probe([0.4, 0.42]);
    assert.deepEqual([voxel[2], value], [34, hounsfield(voxel)]);
  });

  test("left stays left, however the axes are stored", async (t) => {
    for (const name of ["Chest", "reordered"]) {
      const { page, axial, coronal, sagittal, render } = await ward.open(t, name);
      await axial.element.click({ position: { x: 60, y: 90 } });
      await page.keyboard.press("Home");
      await page.keyboard.press("c");
      await axial.drag([0.7, 0.2], [0.8, 0.12]);
      await page.getByRole("button", { name: "Full range" }).click();
      await page.keyboard.press("h");
      await openTab(page, "3D");
      await page.getByLabel("Mode").selectOption("mip");
      // The block is at the patient's left, front and head.
      for (const [pane, right, edges] of [
        [axial, true, "ALPR"],
        [coronal, true, "SLIR"],
        [sagittal, false, "SPIA"],
        [render, true, "SLIR"],
      ]) {
        await pane.settle();
        const image = await pane.image();
        const block = bounds(image, (red) => red > 225);
        assert.ok(block.count > 500 && block.bottom < image.height / 2, `${name} ${edges}`);
        assert.ok(
          right ? block.left > image.width / 2 : block.right < image.width / 2,
          `${name} ${edges}`,
        );
        assert.equal((await letters(pane)).join(""), edges);
      }
    }
  });

  test("a ball under a tilted gantry, in uneven slices, is round", async (t) => {
    const { page, sagittal } = await ward.open(t, "Tilted");
    await sagittal.settle();
    await page.keyboard.press("h");
    await sagittal.settle();
    const { left, right, top, bottom, count } = bounds(await sagittal.image(), (red) => red > 128);
    const [width, height] = [right - left, bottom - top];
    assert.ok(Math.abs(width / height - 1) < 0.05, `${width} by ${height}`);
    assert.ok(Math.abs(count / (width * height) - Math.PI / 4) < 0.04);
  });

  test("a film without geometry is inverted once, measured in pixels, and has no letters", async (t) => {
    const { page } = await ward.open(t, "Film");
    const pane = new Pane(page, "Image");
    await pane.settle();
    assert.deepEqual(
      (await pane.colors([0.4, 0.5], [0.6, 0.5])).map(([red]) => red),
      [255, 0],
    );
    assert.deepEqual(await letters(pane), ["", "", "", ""]);
    assert.match(await pane.caption("series"), /Lossy source/);
    await press(page, "Length");
    await pane.drag([0.4, 0.5], [0.6, 0.5]);
    await openTab(page, "Measure");
    assert.match(await page.locator(".mark").innerText(), /\d px/);
  });

  test("lengths, angles and regions are in real units", async (t) => {
    const { page, axial } = await ward.open(t, "Chest");
    await axial.settle();
    await openTab(page, "Measure");
    const { width, height } = await axial.canvas.boundingBox();
    const mmPerPixel = 1.04 * Math.max(144 / width, 120 / height);
    const placeOf = (x, y) => [
      0.5 + ((x - 47.5) * 1.5) / mmPerPixel / width,
      0.5 + ((y - 39.5) * 1.5) / mmPerPixel / height,
    ];
    const reading = async (index, pattern) =>
      Number(
        (await page.locator(".mark").nth(index).filter({ hasText: pattern }).innerText()).match(
          pattern,
        )[1],
      );

    await press(page, "Length");
    await axial.drag(placeOf(10, 10), placeOf(40, 50));
    assert.ok(Math.abs((await reading(0, /([\d.]+) mm/)) - 75) < 0.5);
    await press(page, "Angle");
    for (const [x, y] of [
      [90, 70],
      [60, 70],
      [80, 50],
    ])
      await page.mouse.click(...(await axial.place(placeOf(x, y))));
    assert.ok(Math.abs((await reading(1, /([\d.]+)°/)) - 45) < 1);
    await press(page, "Rectangle");
    await axial.drag(placeOf(49.5, 19.5), placeOf(69.5, 29.5));
    const values = Array.from({ length: 200 }, (_, i) =>
      hounsfield([50 + (i % 20), 20 + Math.floor(i / 20), 24]),
    );
    const mean = values.reduce((a, b) => a + b) / 200;
    assert.ok(Math.abs((await reading(2, /Mean (\S+) HU/)) - mean) < 0.006);
    assert.equal(await reading(2, /Max (\S+) HU/), Math.max(...values));
    assert.ok(Math.abs((await reading(2, /([\d.]+) mm²/)) - 450) < 15);
    await page.keyboard.press("Delete");
    await page.locator(".mark").nth(2).waitFor({ state: "detached" });

    // And by the keyboard alone.
    for (const key of ["l", "Enter", ...Array(4).fill("Shift+ArrowRight"), "Enter"])
      await page.keyboard.press(key);
    assert.equal(await reading(2, /([\d.]+) mm/), 6);
  });

  test("window, presets, invert, zoom and pan follow the usual habits", async (t) => {
    const { page, axial } = await ward.open(t, "Chest");
    await axial.waitForCaption("window", "W 2000 L 100");
    await page.keyboard.press("2");
    await axial.waitForCaption("window", "W 1500 L -600");
    await axial.drag([0.3, 0.3], [0.4, 0.4]);
    await axial.settle();
    const [width, level] = (await axial.caption("window")).match(/-?[\d.]+/g).map(Number);
    assert.ok(width > 1500 && level > -600);
    const [[before]] = await axial.colors([0.4, 0.4]);
    await page.keyboard.press("i");
    await axial.settle();
    assert.ok(Math.abs((await axial.colors([0.4, 0.4]))[0][0] + before - 255) <= 2);

    const { voxel } = await axial.probe([0.3, 0.3]);
    await axial.drag([0.3, 0.3], [0.3, 0.1], { button: "right" });
    await axial.drag([0.3, 0.3], [0.6, 0.7], { button: "middle" });
    assert.deepEqual((await axial.probe([0.6, 0.7])).voxel, voxel);
    assert.doesNotMatch(await axial.caption("window"), /100%/);
    await page.keyboard.press("o");
    await axial.waitForCaption("window", "W 2000 L 100 · 100%");
  });

  test("on a tablet, fingers tap, scroll and pinch", async (t) => {
    const { page, axial, sagittal } = await ward.open(
      t,
      "Chest",
      {},
      { hasTouch: true, isMobile: true, viewport: { width: 820, height: 1180 } },
    );
    await axial.settle();
    const session = await page.context().newCDPSession(page);
    const touch = async (...moments) => {
      for (const [i, places] of [...moments, []].entries()) {
        const touchPoints = (await Promise.all(places.map((place) => axial.place(place)))).map(
          ([x, y]) => ({ x, y }),
        );
        await session.send("Input.dispatchTouchEvent", {
          type: i === 0 ? "touchStart" : places.length ? "touchMove" : "touchEnd",
          touchPoints,
        });
      }
    };
    await page.getByRole("button", { name: "Crosshair" }).tap();
    await touch([[0.25, 0.4]]);
    await sagittal.waitForCaption("position", /^2\d \/ 96/);
    await page.getByRole("button", { name: "Scroll" }).tap();
    await touch([[0.6, 0.2]], [[0.6, 0.25]], [[0.6, 0.9]]);
    await axial.waitForCaption("position", /^1 \/ 48/);
    await touch(
      [
        [0.4, 0.7],
        [0.6, 0.7],
      ],
      [
        [0.3, 0.7],
        [0.7, 0.7],
      ],
    );
    await axial.waitForCaption("window", /W 2000\s+L 100 · (19|20)\d%/);
  });

  test("cine plays through time", async (t) => {
    const { page, axial } = await ward.open(t, "beating");
    await axial.settle();
    await page.keyboard.press("ArrowRight");
    assert.equal((await axial.probe([0.4, 0.4])).value, 104);
    await page.keyboard.press("Space");
    await axial.waitForCaption("position", "Frame 5 / 5");
    await page.keyboard.press("Space");
    const { value } = await axial.probe([0.4, 0.4]);
    assert.match(await axial.caption("position"), new RegExp(`Frame ${(value - 4) / 100 + 1} /`));
  });

  test("3,000 slices open within a small budget", async (t) => {
    const { page, axial, coronal } = await ward.open(t, "long", { memory: 16 });
    await page.getByText("Slices on demand").waitFor();
    await page.keyboard.press("Home");
    assert.equal((await axial.probe([0.4, 0.4])).value, 2999);
    const { value, voxel } = await coronal.probe([0.5, 0.7]);
    assert.equal(value, voxel[2]);
  });

  test("the 3D pane turns, picks, crops, clips and takes a new transfer function", async (t) => {
    const { page, axial, render } = await ward.open(t, "Chest");
    await openTab(page, "3D");
    await page.getByLabel("Preset").selectOption("skin");
    await render.settle();
    await page.keyboard.down("Shift");
    await page.mouse.click(...(await render.place([0.5, 0.3])));
    await page.keyboard.up("Shift");
    await axial.waitForCaption("position", /^3\d \/ 48/);

    let before = await render.image();
    const assertChanged = async (what) => {
      await render.settle();
      const now = await render.image();
      assert.ok(difference(before, now) > 1, what);
      before = now;
    };
    await render.drag([0.3, 0.5], [0.6, 0.5]);
    await assertChanged("turning");
    assert.match(await render.caption("right"), /^A/);
    await page.getByLabel("Clip at").selectOption("axial");
    await assertChanged("clipping");
    await press(page, "Show everything");
    await assertChanged("showing everything");
    await page.getByLabel("Crop I to S, start").fill("0.5");
    await assertChanged("cropping");
    assert.ok(bounds(before, (red) => red > 60).top < before.height / 2);
    const plot = await page.locator(".plot").boundingBox();
    await page.mouse.move(plot.x + 10, plot.y + 20);
    await page.mouse.down();
    await page.mouse.move(plot.x + 0.5 * plot.width, plot.y + 20);
    await page.mouse.up();
    await assertChanged("shifting the transfer function");
    assert.equal(await render.caption("window"), "Custom");
  });

  test("a saved picture is the pane, with its captions", async (t) => {
    const { page, axial } = await ward.open(t, "Chest");
    await axial.settle();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      press(page, "Save a picture"),
    ]);
    const png = readFileSync(await download.path());
    const shown = await axial.image();
    const reds = await page.evaluate(async (text) => {
      const image = await createImageBitmap(new Blob([Uint8Array.fromBase64(text)]));
      const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
      context.drawImage(image, 0, 0);
      return context
        .getImageData(0, 0, image.width, image.height)
        .data.filter((_, i) => i % 4 === 0)
        .join();
    }, png.toString("base64"));
    const saved = {
      width: png.readUInt32BE(16),
      height: png.readUInt32BE(20),
      reds: reds.split(",").map(Number),
    };
    assert.ok(difference(shown, saved) > 0.1 && difference(shown, saved) < 5);
    assert.equal(saved.reds[150 * saved.width + 250], shown.reds[150 * saved.width + 250]);
  });
});
