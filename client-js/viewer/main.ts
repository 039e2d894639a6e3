// The viewer: a shell, and a screen for each kind of source.
import { App } from "./shell/app.ts";
import { openVolume } from "./volume/screen.ts";

new App(document.body, { volume: openVolume }).start();
