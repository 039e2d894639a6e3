// One server with a few generated patients, and one browser, for all the tests of a file.
import { join } from "node:path";
import { after, before } from "node:test";
import { CHROMIUM, launch, newPage, Pane } from "./browser.js";
import { asymmetricScan, writeDicom } from "./scans.js";
import { scratchFolder, startServer } from "./server.js";

/** 144 × 120 × 96 mm. Its ball is about 75 HU, its block 1025 HU, and the rest -875 HU. */
export const CHEST = asymmetricScan([96, 80, 48]);
export const hounsfield = (voxel) => CHEST.at(voxel) - 1024;

export const CHEST_TAGS = {
  PatientName: "PHANTOM^BALL",
  PatientID: "P1",
  StudyDate: "20240301",
  StudyInstanceUID: "2.25.100",
  FrameOfReferenceUID: "2.25.101",
  AccessionNumber: "A100",
  StudyDescription: "Generated study",
  SeriesDescription: "Chest",
  WindowCenter: 100,
  WindowWidth: 2000,
};

/** `write` puts more scans into a folder. The result is filled in before the first test. */
export function useWard(write = () => {}, flags = {}) {
  const ward = {
    folder: scratchFolder(),
    /** The viewer at a route, as the administrator. */
    url(route = {}, base = `http://127.0.0.1:${ward.server.port}/`) {
      return `${base}#${new URLSearchParams({ token: ward.server.token, ...route })}`;
    },
    async visit(test, url, options) {
      const page = await newPage(test, ward.browser, url, options);
      return { page, ...panesOf(page) };
    },
    open: (test, name, route, options) =>
      ward.visit(test, ward.url({ volume: ward.server.id(name), ...route }), options),
  };
  before(async () => {
    if (!CHROMIUM) return;
    const scans = join(ward.folder, "scans");
    writeDicom(join(scans, "chest"), CHEST, CHEST_TAGS);
    write(scans);
    [ward.server, ward.browser] = await Promise.all([
      startServer([scans, ...(flags.server ?? [])]),
      launch(...(flags.browser ?? [])),
    ]);
  });
  after(async () => {
    await ward.browser?.close();
    await ward.server?.stop();
  });
  return ward;
}

export function panesOf(page) {
  const [axial, coronal, sagittal, render] = ["Axial", "Coronal", "Sagittal", "3D"].map(
    (name) => new Pane(page, name),
  );
  return { axial, coronal, sagittal, render };
}
