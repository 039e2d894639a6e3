// Usage: node build.js viewer OUT_FOLDER DECODER.wasm
//        node build.js library
// The viewer is the files that the server embeds, each with a gzipped copy. The library goes into
// dist/, with the decoder from beside the program that VOXWIRE names, or else from ../build.
import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { gzipSync } from "node:zlib";

const here = import.meta.dirname;

function bundle(entryPoints, outdir, options) {
  const common = { absWorkingDir: here, bundle: true, format: "esm", target: "es2023" };
  return build({
    ...common,
    entryPoints: { ...entryPoints, worker: "src/worker.ts" },
    outdir,
    ...options,
  });
}

async function buildViewer(out, decoder) {
  const options = { minify: true, metafile: true };
  const scripts = await bundle({ viewer: "viewer/main.ts" }, out, options);
  const styles = await build({
    absWorkingDir: here,
    entryPoints: ["viewer/styles/viewer.css"],
    outdir: out,
    bundle: true,
    ...options,
  });
  for (const name of ["index.html", "icon.svg"])
    copyFileSync(join(here, "viewer", name), join(out, name));
  copyFileSync(decoder, join(out, "decoder.wasm"));
  for (const name of [
    "index.html",
    "icon.svg",
    "viewer.css",
    "viewer.js",
    "worker.js",
    "decoder.wasm",
  ])
    writeFileSync(join(out, `${name}.gz`), gzipSync(readFileSync(join(out, name)), { level: 9 }));

  // Tells the build system which sources to watch.
  const sources = Object.keys({ ...scripts.metafile.inputs, ...styles.metafile.inputs });
  const [target, ...inputs] = [
    join(out, "index.html"),
    ...sources.map((source) => join(here, source)),
  ].map((path) => relative(".", path).replaceAll(" ", "\\ "));
  writeFileSync(join(out, "viewer.d"), `${target}: ${inputs.join(" ")}\n`);
}

async function buildLibrary() {
  const out = join(here, "dist");
  const built = dirname(process.env.VOXWIRE ?? join(here, "../build/voxwire"));
  rmSync(out, { recursive: true, force: true });
  await bundle({ index: "src/index.ts" }, out);
  copyFileSync(join(built, "protocol/wasm/decoder.wasm"), join(out, "decoder.wasm"));
  copyFileSync(join(here, "../LICENSE"), join(out, "LICENSE"));
  execFileSync(
    join(here, "node_modules/.bin/tsc"),
    ["--project", join(here, "tsconfig.library.json")],
    { stdio: "inherit" },
  );
}

const [what, out, decoder] = process.argv.slice(2);
if (what === "viewer") await buildViewer(resolve(out), decoder);
else await buildLibrary();
