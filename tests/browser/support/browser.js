// Real Chromium, and the viewer as a user meets it: through what is on the page.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { ROOT } from "./server.js";

const { chromium } = createRequire(join(ROOT, "client-js/"))("playwright-core");
const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const CHROMIUM =
  process.env.VOXWIRE_CHROMIUM ??
  NAMES.flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  ).find(existsSync);

/** Options for a suite that needs the browser. */
export const NEEDS_BROWSER = { skip: !CHROMIUM && "there is no Chromium on the PATH" };

/** It has no GPU and no WebGL, like a thin client. */
export function launch(...args) {
  return chromium.launch({
    executablePath: CHROMIUM,
    args: ["--disable-gpu", "--disable-3d-apis", ...args],
  });
}

/** A page in a fresh profile. The test fails if the page throws. */
export async function newPage(test, browser, url, options) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  test.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  if (url) await page.goto(url);
  return page;
}

export const wholeVolume = (page) => page.getByText("Whole volume exact").waitFor();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const openTab = (page, name) => page.getByRole("tab", { name }).click();

export class Pane {
  /** `page` may be a frame. */
  constructor(page, name) {
    this.page = page;
    this.element = page.getByRole("group", { name, exact: true });
    this.canvas = this.element.locator("canvas");
  }

  /** Waits until what was last done has been drawn, in this state. */
  async settle(state = "exact") {
    await this.element.evaluate(
      () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))),
    );
    await this.element.and(this.page.locator(`[data-state="${state}"]`)).waitFor();
  }

  caption(place) {
    return this.element.locator(`.caption.${place}`).textContent();
  }

  waitForCaption(place, text) {
    return this.element.locator(`.caption.${place}`, { hasText: text }).waitFor();
  }

  /** The page's coordinates of a place that is given as shares of the pane. */
  async place([x, y]) {
    const box = await this.canvas.boundingBox();
    return [Math.round(box.x + x * box.width), Math.round(box.y + y * box.height)];
  }

  async drag(from, to, options) {
    const { mouse } = this.page;
    await mouse.move(...(await this.place(from)));
    await mouse.down(options);
    await mouse.move(...(await this.place(to)), { steps: 3 });
    await mouse.up(options);
  }

  /** What the pane says is under the pointer at a place. */
  async probe(place) {
    await this.page.mouse.move(...(await this.place(place)));
    await this.settle();
    await this.waitForCaption("value", /^[^…]+$/);
    const [text, where] = (await this.caption("value")).split("\n");
    return { text, value: parseFloat(text), voxel: where.match(/\d+/g).map(Number) };
  }

  /** Red, green and blue at each place. */
  colors(...places) {
    return this.canvas.evaluate(
      (canvas, places) =>
        places.map(([x, y]) => [
          ...canvas
            .getContext("2d")
            .getImageData(x * canvas.width, y * canvas.height, 1, 1)
            .data.slice(0, 3),
        ]),
      places,
    );
  }

  /** The red of every pixel. */
  async image() {
    const { width, height, text } = await this.canvas.evaluate((canvas) => {
      const { width, height, data } = canvas
        .getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height);
      const reds = Array.from({ length: width * height }, (_, i) =>
        String.fromCharCode(data[4 * i]),
      );
      return { width, height, text: btoa(reds.join("")) };
    });
    return { width, height, reds: Buffer.from(text, "base64") };
  }
}

/** The mean difference between two images' pixels, out of 255. */
export function difference(a, b) {
  assert.deepEqual([a.width, a.height], [b.width, b.height]);
  return a.reds.reduce((sum, red, i) => sum + Math.abs(red - b.reds[i]), 0) / a.reds.length;
}

/** The box around the pixels that pass a test, in pixels, and how many there are. */
export function bounds({ width, reds }, passes) {
  const box = { left: Infinity, right: -1, top: Infinity, bottom: -1, count: 0 };
  reds.forEach((red, i) => {
    if (!passes(red)) return;
    const [x, y] = [i % width, Math.floor(i / width)];
    Object.assign(box, {
      left: Math.min(box.left, x),
      right: Math.max(box.right, x),
      top: Math.min(box.top, y),
      bottom: y,
      count: box.count + 1,
    });
  });
  return box;
}
