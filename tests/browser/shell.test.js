// Signing in, the library, imports, links, rooms and priors.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { difference, NEEDS_BROWSER, openTab, Pane, press } from "./support/browser.js";
import { asymmetricScan, writeDicom, writeNifti } from "./support/scans.js";
import { CHEST_TAGS, hounsfield, useWard } from "./support/ward.js";

const MARKUP = "<i>Slanted</i>&amp;";
const earlier = asymmetricScan([96, 80, 24], 2);
const small = asymmetricScan([32, 32, 4]);

const ward = useWard((folder) => {
  writeDicom(join(folder, "earlier"), earlier, {
    ...CHEST_TAGS,
    ...{
      StudyDate: "20230115",
      StudyInstanceUID: "2.25.200",
      FrameOfReferenceUID: "2.25.201",
      AccessionNumber: "A200",
    },
    ...{ SeriesDescription: "Earlier", ImagePositionPatient: (z) => [30, 0, 500 + 4 * z] },
  });
  writeDicom(join(folder, "markup"), small, {
    PatientName: `${MARKUP}^テスト`,
    PatientID: "P2",
    AccessionNumber: "A200",
    SeriesDescription: "<b>Bold</b>",
  });
});

async function share(page, choice) {
  await press(page, "Share");
  await page.getByRole("button", { name: choice }).click();
  return page.getByRole("textbox", { name: "Link" }).inputValue();
}

describe("the shell", NEEDS_BROWSER, () => {
  test("without a token it asks for one, and keeps it out of the URL", async (t) => {
    const { page } = await ward.visit(t, ward.url({ token: "" }).replace("#token=", ""));
    await page.getByLabel("Access token").fill("wrong");
    await press(page, "Sign in");
    await page.getByText("The token is not valid.").waitFor();
    await page.getByLabel("Access token").fill(ward.server.url);
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Studies" }).waitFor();
    assert.doesNotMatch(page.url(), /token/);
    await page.reload();
    await press(page, "Sign out");
    await page.getByLabel("Access token").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  });

  test("the library searches, has thumbnails, and shows names as text", async (t) => {
    const { page, axial } = await ward.visit(t, ward.url());
    await page.getByRole("heading", { name: `${MARKUP}, テスト` }).waitFor();
    await page.waitForFunction(
      () => [...document.images].filter((image) => image.naturalWidth === 192).length === 3,
    );
    assert.equal(await page.locator("i, b").count(), 0);
    await page.getByRole("searchbox").fill("nothing like it");
    await page.getByText("No studies match").waitFor();
    await page.getByRole("searchbox").fill("phantom");
    await page.getByText("2 series").waitFor();
    await page.getByLabel("From").fill("2024-01-01");
    await page.getByText("1 series").waitFor();
    await page.getByRole("link", { name: "Chest" }).click();
    await axial.waitForCaption("patient", "PHANTOM, BALL · P1");
    await page.goBack();
    await page.getByText("1 series").waitFor();
  });

  test("a dropped folder and a chosen file are imported, a bad file is explained, and a series is deleted", async (t) => {
    const { page } = await ward.visit(t, ward.url());
    await page.getByText("3 series").waitFor();
    // More files than a browser lists in one go.
    const folder = writeDicom(join(ward.folder, "dropped"), asymmetricScan([16, 16, 130]), {
      PatientID: "P3",
      SeriesDescription: "Dropped",
    });
    const session = await page.context().newCDPSession(page);
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", {
        type,
        x: 600,
        y: 400,
        data: { items: [], files: [folder], dragOperationsMask: 1 },
      });
    await page.getByText("16×16×130").waitFor();

    const buffer = readFileSync(writeNifti(join(ward.folder, "chosen.nii"), small));
    await press(page, "Import");
    const [chooser] = await Promise.all([
      page.waitForEvent("filechooser"),
      page.getByRole("menuitem", { name: "Files" }).click(),
    ]);
    await chooser.setFiles([
      { name: "chosen.nii", mimeType: "", buffer },
      { name: "cut.nii", mimeType: "", buffer: buffer.subarray(0, 999) },
    ]);
    await page.locator(".import .problem", { hasText: "cut.nii" }).waitFor();
    await page.getByText("5 series").waitFor();

    await press(page, "Actions for Dropped");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("menuitem", { name: "NIfTI" }).click(),
    ]);
    const exported = gunzipSync(readFileSync(await download.path()));
    assert.deepEqual(
      [42, 44, 46].map((at) => exported.readInt16LE(at)),
      [16, 16, 130],
    );
    await press(page, "Actions for Dropped");
    await page.getByRole("menuitem", { name: "Delete" }).click();
    await press(page, "Delete");
    await page.getByText("4 series").waitFor();
    await press(page, "Undo");
    await page.getByText("5 series").waitFor();
  });

  test("a study opens by UID or accession number, unless that is ambiguous", async (t) => {
    const { page, axial } = await ward.visit(t, ward.url({ study: "2.25.200" }));
    await axial.waitForCaption("series", "Earlier");
    await page.goto(ward.url().replace("#", "?accession=A100#"));
    await axial.waitForCaption("series", "Chest");
    await page.goto(ward.url({ accession: "A200" }));
    await page.getByText("2 series").waitFor();
    await page.goto(ward.url({ accession: "A999" }));
    await page.getByText("No study has that UID or accession number.").waitFor();
    await page.goto(ward.url({ volume: ward.server.id("Chest"), view: btoa('{"cursor": "<"}') }));
    await page.getByText("The view in this link is damaged").waitFor();
    await axial.settle();
  });

  test("a link restores the view, opens that volume only, and ends when revoked", async (t) => {
    const host = await ward.open(t, "Chest");
    await host.axial.settle();
    for (const key of ["PageDown", "3", "+", "l"]) await host.page.keyboard.press(key);
    await host.axial.drag([0.3, 0.3], [0.6, 0.4]);
    await host.page.waitForURL(/view=/);
    const link = await share(host.page, "Link to this view");
    assert.ok(!link.includes(ward.server.token));

    const guest = await ward.visit(t, link);
    await guest.axial.settle();
    for (const place of ["position", "window"])
      assert.equal(await guest.axial.caption(place), await host.axial.caption(place));
    assert.ok(difference(await guest.axial.image(), await host.axial.image()) < 0.5);
    await openTab(guest.page, "Measure");
    await guest.page.locator(".mark", { hasText: "Length" }).waitFor();
    assert.equal(await guest.page.getByText(/^(Studies|Series)$/).count(), 0);

    const other = await ward.visit(
      t,
      link.replace(/volume=\w+/, `volume=${ward.server.id("Earlier")}`),
    );
    await other.page.getByText("does not give access to that").waitFor();
    await press(host.page, "Revoke");
    await guest.page.getByText("The link has expired or was revoked.").waitFor();
    assert.doesNotMatch(await guest.page.locator("body").innerText(), /PHANTOM/);
  });

  test("a reader comes back from the identity provider to the study, and may only read", async (t) => {
    const body = JSON.stringify({ role: "viewer", name: "Reading room 2" });
    const { token } = await (
      await ward.server.request("api/tokens", { method: "POST", body })
    ).json();
    const { page, axial } = await ward.visit(t);
    // These two answers stand in for a server with OpenID Connect.
    const json = { code: "denied", message: "there is no token", sign_in: "sign-in" };
    await page.route(/api.(session|tickets)/, (route) =>
      route.request().headers().authorization.length < 9
        ? route.fulfill({ status: 401, json })
        : route.continue(),
    );
    await page.route("**/sign-in", (route) =>
      route.fulfill({ status: 303, headers: { Location: ward.url({ token }) } }),
    );
    await page.goto(ward.url({ accession: "A100" }).replace(/token=\w+&/, ""));
    await page.getByRole("link", { name: "Sign in with your organisation" }).click();
    await axial.waitForCaption("series", "Chest");
    assert.deepEqual(await page.evaluate(() => Object.values(sessionStorage)), [token]);
    assert.doesNotMatch(await share(page, "Link to this view"), /token/);
    await page.keyboard.press("Escape");
    await page.getByRole("link", { name: "Studies" }).click();
    await press(page, "Actions for Chest");
    await page.getByText("Reading room 2").waitFor();
    assert.equal(await page.getByText(/^(Import|Delete…)$/).count(), 0);
  });

  test("a guest in a room follows the host's view and pointer, until looking around", async (t) => {
    const host = await ward.open(t, "Chest");
    const guest = await ward.visit(t, await share(host.page, "Invite to a room"));
    await host.page.keyboard.press("Escape");
    await host.page.getByText("1 other here").waitFor();
    await guest.page.getByText("Following Host").waitFor();
    await host.axial.element.press("PageUp");
    await guest.axial.waitForCaption("position", "35 / 48");
    await host.page.mouse.move(...(await host.axial.place([0.3, 0.3])));
    await guest.page.waitForFunction(() => {
      const canvas = document.querySelector("canvas");
      const [red, green, blue] = canvas
        .getContext("2d")
        .getImageData(0.3 * canvas.width + 5, 0.3 * canvas.height + 5, 1, 1).data;
      return Math.max(red, green, blue) - Math.min(red, green, blue) > 50;
    });

    await guest.axial.element.press("Home");
    await guest.axial.waitForCaption("position", "48 / 48");
    await host.axial.element.press("End");
    await press(guest.page, "Follow Host");
    await guest.axial.waitForCaption("position", /^1 \/ 48/);
  });

  test("a prior scrolls with the current study, and is fused only when the user says so", async (t) => {
    const { page, axial } = await ward.open(t, "Chest");
    const prior = new Pane(page, "Axial · prior");
    await openTab(page, "Series");
    const row = page.getByRole("group", { name: "Earlier" });
    await row.getByRole("button", { name: "Overlay" }).click();
    await page.getByText("different Frames of Reference").waitFor();
    await press(page, "Cancel");
    await row.getByRole("button", { name: "Compare" }).click();
    await prior.waitForCaption("series", "PRIOR · 15 Jan 2023");
    await axial.element.press("PageUp");
    const [now, then] = [await axial.probe([0.405, 0.4]), await prior.probe([0.405, 0.4])];
    assert.deepEqual([now.voxel[2], then.voxel], [34, now.voxel.with(2, 17)]);
    assert.deepEqual(
      [now.value, then.value],
      [hounsfield(now.voxel), earlier.at(then.voxel) - 1024],
    );

    await openTab(page, "Image");
    await page.getByLabel("Scroll together").uncheck();
    await prior.element.press("PageDown");
    await prior.waitForCaption("position", /^8 \/ 24/);
    assert.equal(await axial.caption("position"), "35 / 48");
    await page.getByLabel("Scroll together").check();
    await prior.element.press("ArrowUp");
    await axial.waitForCaption("position", /^3[78] \/ 48/);
  });
});
