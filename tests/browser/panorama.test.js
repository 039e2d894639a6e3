// The panorama screen: looking around, the clock, rooms and sound.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { launch, NEEDS_BROWSER, newPage, Pane, press } from "./support/browser.js";
import { scratchFolder, startServer } from "./support/server.js";

const NEEDS = { skip: NEEDS_BROWSER.skip || (spawnSync("ffmpeg").error && "there is no FFmpeg") };
const SMALL = { viewport: { width: 800, height: 450 } };

/** Red tells the yaw, green the pitch, and blue the time. So does the tone's loudness. */
function writeVideo(path) {
  const picture = "color=s=180x90:r=10:d=20,format=gbrp,geq=r=255*X/179:g=255*Y/89:b=10*T";
  const tone = "aevalsrc=t/25*sin(2*PI*500*t):d=20";
  const inputs = [picture, tone].flatMap((source) => ["-f", "lavfi", "-i", source]);
  execFileSync("ffmpeg", [
    "-v",
    "error",
    ...inputs,
    "-c:v",
    "h264",
    "-pix_fmt",
    "yuv420p",
    "-b:v",
    "1M",
    path,
  ]);
  return path;
}

async function seen(pane) {
  await pane.settle();
  const [[red, green, blue]] = await pane.colors([0.5, 0.5]);
  return { yaw: (red / 255 - 0.5) * 360, pitch: (0.5 - green / 255) * 180, time: blue / 10 };
}

async function expectView(pane, expected) {
  const view = await seen(pane);
  for (const [key, value] of Object.entries(expected))
    assert.ok(Math.abs(view[key] - value) < (key === "time" ? 0.7 : 6), JSON.stringify(view));
}

async function pauseAt(page, time_s) {
  await press(page, "Pause");
  await page.getByLabel("Time").fill(String(time_s));
  await page.getByText(`0:${String(time_s).padStart(2, "0")} /`).waitFor();
}

describe("a panorama", NEEDS, () => {
  let browser, server, id;
  before(async () => {
    const video = writeVideo(join(scratchFolder(), "<b>Walk.mp4"));
    [browser, server] = await Promise.all([launch(), startServer([video])]);
    [{ id }] = (await (await server.request("api/volumes?kind=panorama")).json()).volumes;
  });
  after(() => Promise.all([browser.close(), server.stop()]));

  async function visit(t, url = `${server.url}&panorama=${id}`, options = {}) {
    const page = await newPage(t, browser, url, { ...SMALL, ...options });
    return { page, pane: new Pane(page, "Panorama") };
  }

  test("opens from the library, and turns, pauses and seeks", async (t) => {
    const { page, pane } = await visit(t, server.url);
    await page.getByRole("link", { name: "<b>Walk.mp4" }).click();
    await pauseAt(page, 7);
    await expectView(pane, { yaw: 0, pitch: 0, time: 7 });
    await pane.drag([0.8, 0.5], [0.3, 0.2]);
    await expectView(pane, { yaw: 57, pitch: -17, time: 7 });
    const map = page.getByRole("img", { name: "Map of the sphere" });
    const { width, height } = await map.boundingBox();
    await map.click({ position: { x: width / 4, y: height * 0.75 } });
    await expectView(pane, { yaw: -90, pitch: -45 });
    await page.waitForFunction(() =>
      /"yaw_deg":-.*time_s/.test(atob(location.hash.split("view=")[1] ?? "")),
    );
    await page.reload();
    await page.getByText("0:07 /").waitFor();
    await expectView(pane, { yaw: -90, pitch: -45, time: 7 });
  });

  test("the last picture turns before the next one comes", async (t) => {
    const { page, pane } = await visit(t);
    await pauseAt(page, 1);
    await pane.settle();
    await page.evaluate(() => (WebSocket.prototype.send = () => undefined));
    await pane.element.focus();
    for (let i = 0; i < 4; i++) await page.keyboard.press("ArrowRight");
    await pane.settle("turned");
    // Its right edge was 45° to the right, and is now 25°.
    const { x, width } = await pane.canvas.boundingBox();
    assert.ok(Math.abs(x + width - 400 * (1 + Math.tan((25 * Math.PI) / 180))) < 1);
  });

  test("a phone looks where it is pointed, and a pinch zooms", async (t) => {
    const { page, pane } = await visit(t, undefined, { hasTouch: true });
    await pauseAt(page, 1);
    await press(page, "Look by moving the device");
    await page.getByRole("button", { pressed: true }).waitFor();
    const hold = (angles) =>
      page.evaluate(
        (init) => dispatchEvent(new DeviceOrientationEvent("deviceorientation", init)),
        angles,
      );
    await hold({ alpha: 200, beta: 90, gamma: 0 });
    await hold({ alpha: 140, beta: 120, gamma: 0 });
    await expectView(pane, { yaw: 60, pitch: 30 });

    const outline = page.locator(".outline");
    const wide = await outline.boundingBox();
    const session = await page.context().newCDPSession(page);
    for (const [type, reach] of [
      ["touchStart", 40],
      ["touchMove", 120],
    ])
      await session.send("Input.dispatchTouchEvent", {
        type,
        touchPoints: [-1, 1].map((side, id) => ({ id, x: 400 + side * reach, y: 250 })),
      });
    await pane.settle();
    assert.ok((await outline.boundingBox()).height < wide.height / 2);
  });

  test("a guest shares the host's clock, follows, and shows on the map", async (t) => {
    const host = await visit(t);
    await pauseAt(host.page, 5);
    await press(host.page, "Share");
    await host.page.getByRole("button", { name: "Invite to a room" }).click();
    const link = await host.page.getByRole("textbox", { name: "Link" }).inputValue();
    await press(host.page, "Close");
    const guest = await visit(t, link);
    await guest.page.getByText("Following Host").waitFor();
    await guest.page.getByText("0:05 /").waitFor();
    assert.ok(await guest.page.getByRole("button", { name: "Play" }).isDisabled());

    await host.page.getByLabel("Time").fill("12");
    await host.pane.drag([0.8, 0.5], [0.3, 0.5]);
    await host.page
      .locator('.sphere-map g[transform^="translate(57 "]', { hasText: "Guest" })
      .waitFor();
    await guest.page.getByText("0:12 /").waitFor();
    await expectView(guest.pane, { yaw: 57, time: 12 });
    await guest.pane.drag([0.3, 0.5], [0.8, 0.5]);
    await guest.page.getByRole("button", { name: "Follow Host" }).waitFor();
    await expectView(guest.pane, { yaw: 0 });
    await expectView(host.pane, { yaw: 57 });
  });

  test("sound is played with the picture of its time", async (t) => {
    const { page } = await visit(t);
    await pauseAt(page, 3);
    await page.evaluate(() => {
      const { start } = AudioBufferSourceNode.prototype;
      AudioBufferSourceNode.prototype.start = function (when_s) {
        start.call(this, when_s);
        const samples = this.buffer.getChannelData(0);
        // A mono tone reaches each side at 0.7 of its height.
        const heard_s = 50 * Math.sqrt(samples.reduce((sum, x) => sum + x * x, 0) / samples.length);
        const shown_s = document.querySelector("[aria-label=Time]").valueAsNumber;
        const apart_s = Math.abs(shown_s + when_s - this.context.currentTime - heard_s);
        window.packetsInStep = apart_s < 0.25 ? (window.packetsInStep ?? 0) + 1 : 0;
      };
    });
    await press(page, "Sound");
    await press(page, "Play");
    await page.waitForFunction(() => window.packetsInStep > 25);
  });
});
