// The viewer: a shell, and a screen for each kind of source.
import { openMolecule } from "./molecule/screen.ts";
import { openPanorama } from "./panorama/screen.ts";
import { App } from "./shell/app.ts";
import { openVolume } from "./volume/screen.ts";

new App(document.body, {
  volume: openVolume,
  panorama: openPanorama,
  molecule: openMolecule,
}).start();
