// Other people's DICOMweb clients against the server: the OHIF viewer and dicomweb-client.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after, before, describe, test } from "node:test";
import { createRequire } from "node:module";
import { CHROMIUM } from "./support/browser.js";
import { asymmetricScan, writeDicom } from "./support/scans.js";
import { ROOT, scratchFolder, startServer } from "./support/server.js";
import { CHEST, CHEST_TAGS } from "./support/ward.js";

const CLIENTS = process.env.VOXWIRE_CLIENTS ?? "";
const OHIF = join(CLIENTS, "@ohif/app/dist");
const LIBRARY = join(CLIENTS, "dicomweb-client/build/dicomweb-client.js");
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};
const needs = (file) => ({
  skip: !(CHROMIUM && existsSync(file)) && "Chromium or the client is not installed",
});

let server, browser, site;
const voxwire = () => `http://127.0.0.1:${server.port}`;
const elsewhere = () => `http://127.0.0.1:${site.address().port}`;

/** OHIF as a web server would serve it, with the settings from deploy/. */
function serveOhif(request, response) {
  const path = new URL(request.url, elsewhere()).pathname;
  const isFile = statSync(join(OHIF, path), { throwIfNoEntry: false })?.isFile();
  response.setHeader("Content-Type", TYPES[isFile ? extname(path) : ".html"] ?? "text/plain");
  if (path === "/blank") return response.end("");
  if (path !== "/app-config.js")
    return response.end(readFileSync(join(OHIF, isFile ? path : "index.html")));
  const settings = readFileSync(join(ROOT, "deploy/ohif/app-config.js"), "utf8");
  response.end(settings.replaceAll("https://pacs.example.org", voxwire()));
}

before(async () => {
  if (needs(LIBRARY).skip) return;
  server = await startServer([writeDicom(scratchFolder(), CHEST, CHEST_TAGS)]);
  site = createServer(serveOhif).listen(0, "127.0.0.1");
  await once(site, "listening");
  // OHIF needs WebGL, and must not fetch its fonts from elsewhere.
  browser = await createRequire(join(ROOT, "client-js/"))("playwright-core").chromium.launch({
    executablePath: CHROMIUM,
    args: [
      "--enable-unsafe-swiftshader",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
});

after(async () => {
  await browser?.close();
  site?.close();
  await server?.stop();
});

async function visit(test, path, options) {
  const context = await browser.newContext({ serviceWorkers: "block", ...options });
  context.setDefaultTimeout(90_000);
  test.after(() => context.close());
  const page = await context.newPage();
  const failures = [];
  page.on("response", (response) => response.status() >= 400 && failures.push(response.url()));
  await page.goto(elsewhere() + path);
  return { page, failures };
}

describe("the OHIF viewer", needs(OHIF), () => {
  test("lists the study", async (t) => {
    const extraHTTPHeaders = { Authorization: `Bearer ${server.token}` };
    const { page, failures } = await visit(t, "/", { extraHTTPHeaders });
    const row = page.getByRole("row").filter({ hasText: "Generated study" });
    assert.match(await row.innerText(), /PHANTOM, BALL[^]*01-Mar-2024[^]*CT[^]*48/);
    assert.deepEqual(failures, []);
  });

  test("shows it to the holder of a link", async (t) => {
    const study = CHEST_TAGS.StudyInstanceUID;
    const body = JSON.stringify({ study });
    const { token } = await (await server.request("api/links", { method: "POST", body })).json();
    const { page, failures } = await visit(t, `/viewer?StudyInstanceUIDs=${study}&token=${token}`);
    await page.locator("canvas.cornerstone-canvas").waitFor();
    const shown = await page.waitForFunction(() => {
      const viewport = globalThis.services.cornerstoneViewportService
        .getRenderingEngine()
        ?.getViewports()[0];
      const values = viewport?.viewportStatus === "rendered" && viewport.getImageData()?.scalarData;
      return values && { address: viewport.getCurrentImageId(), values: Array.from(values) };
    });
    const { address, values } = await shown.jsonValue();
    const slice = CHEST.slice(2, Number(address.match(/\.(\d+)\/frames/)[1]) - 1);
    assert.deepEqual(
      values,
      Array.from(slice, (value) => value - 1024),
    );
    assert.deepEqual(failures, []);
  });
});

describe("dicomweb-client", needs(LIBRARY), () => {
  test("stores, searches and retrieves", async (t) => {
    const scan = asymmetricScan([16, 12, 2]);
    const folder = writeDicom(scratchFolder(), scan, { PatientID: "P9" });
    const files = [0, 1].map((z) => [...readFileSync(join(folder, `${z}.dcm`))]);
    const { page, failures } = await visit(t, "/blank");
    await page.addScriptTag({ path: LIBRARY });
    const got = await page.evaluate(
      async ({ url, headers, files }) => {
        const client = new globalThis.DICOMwebClient.api.DICOMwebClient({ url, headers });
        const first = (set, tag) => set[tag].Value[0];
        await client.storeInstances({
          datasets: files.map((file) => Uint8Array.from(file).buffer),
        });
        const [study] = await client.searchForStudies({ queryParams: { PatientID: "P9" } });
        const where = { studyInstanceUID: first(study, "0020000D") };
        where.seriesInstanceUID = first((await client.searchForSeries(where))[0], "0020000E");
        const found = await client.searchForInstances(where);
        where.sopInstanceUID = found.map((each) => first(each, "00080018")).sort()[1];
        const [metadata] = await client.retrieveInstanceMetadata(where);
        const [frame] = await client.retrieveInstanceFrames({ ...where, frameNumbers: [1] });
        const [bulk] = await client.retrieveBulkData(metadata["7FE00010"]);
        const mediaTypes = [{ mediaType: "image/png" }];
        const [png] = await client.retrieveInstanceRendered({ ...where, mediaTypes });
        return {
          files: (await client.retrieveStudy(where)).length,
          frame: [...new Int16Array(frame)],
          bulk: [...new Int16Array(bulk)],
          width: (await globalThis.createImageBitmap(new Blob([png]))).width,
        };
      },
      {
        url: `${voxwire()}/dicom-web`,
        headers: { Authorization: `Bearer ${server.token}` },
        files,
      },
    );
    const pixels = [...scan.slice(2, 1)];
    assert.deepEqual(got, { files: 2, frame: pixels, bulk: pixels, width: 16 });
    assert.deepEqual(failures, []);
  });
});
