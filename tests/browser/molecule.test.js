// The molecule screen: dropping a structure, its modes and sliders, picking, and links.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, test } from "node:test";
import { difference, NEEDS_BROWSER, Pane, press } from "./support/browser.js";
import { PROGRAM } from "./support/server.js";
import { useWard } from "./support/ward.js";

const ward = useWard();

/** Waits for the final picture of what was last done. */
async function picture(page) {
  const pane = new Pane(page, "Molecule");
  await pane.element.and(page.locator('[aria-busy="false"]')).waitFor();
  return pane.image();
}

const fact = (page, name) => page.locator(`dt:text-is("${name}") + dd`).last().textContent();
const measured = (page) => page.locator('.side .sections[aria-busy="false"]').waitFor();

describe("a molecule", NEEDS_BROWSER, () => {
  test("is dropped, shown in every way, measured, picked and linked to", async (t) => {
    const path = join(ward.folder, "helix.pdb");
    execFileSync(PROGRAM, ["phantom", "-o", path]);
    const { page } = await ward.visit(t, ward.url(), { viewport: { width: 900, height: 600 } });
    await page.getByText("1 series").waitFor();
    const session = await page.context().newCDPSession(page);
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", { type, x: 400, y: 300, data });
    await page.getByText("250 atoms in 2 chains").click();

    let before = await picture(page);
    const expectChange = async (what) => {
      const after = await picture(page);
      assert.ok(difference(before, after) > 0.2, what);
      before = after;
    };
    for (const mode of ["Atoms", "Faces", "Interface", "Slice", "Cells"]) {
      await press(page, mode);
      await expectChange(mode);
    }
    await page.getByRole("combobox", { name: "Colour by" }).selectOption("chain");
    await expectChange("colour");
    await measured(page);
    for (const [slider, value, changed] of [
      ["Resolution", "0.5", "Grid"],
      ["Probe", "2", "Volume"],
    ]) {
      const old = await fact(page, changed);
      await page.getByRole("slider", { name: slider }).fill(value);
      await expectChange(slider);
      await measured(page);
      assert.notEqual(await fact(page, changed), old);
    }
    const pane = new Pane(page, "Molecule");
    await pane.drag([0.5, 0.5], [0.55, 0.55]);
    await expectChange("turning");
    await page.getByRole("slider", { name: "Cut" }).fill("0");
    await expectChange("cut");

    await page.mouse.click(...(await pane.place([0.5, 0.44])));
    const name = page.locator(".side strong");
    assert.match(await name.textContent(), /^[AB] ALA \d+ · \w+$/);
    const neighbour = page.getByRole("group", { name: "Neighbours" }).getByRole("button").first();
    const next = await neighbour.locator("span").first().textContent();

    await neighbour.click();
    await name.getByText(next, { exact: true }).waitFor();
    before = await picture(page);

    const selected = await page.locator('dt:text-is("Atom") + dd').textContent();
    await page.waitForURL((now) => linked(now) === Number(/\d+/.exec(selected)));
    await page.reload();
    assert.equal(difference(before, await picture(page)), 0);
    await name.getByText(next, { exact: true }).waitFor();
  });
});

function linked(url) {
  const view = new URLSearchParams(url.hash.slice(1)).get("view");
  return view && JSON.parse(Buffer.from(view, "base64url").toString()).selected;
}
