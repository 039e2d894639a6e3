// Usage: node build.js viewer OUT_FOLDER DECODER.wasm
// Bundles the files that the server embeds, each with a gzipped copy.
import { build } from "esbuild";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";

const here = import.meta.dirname;
const out = resolve(process.argv[3]);
await build({
  absWorkingDir: here,
  entryPoints: { viewer: "viewer/main.ts" },
  outdir: out,
  bundle: true,
  minify: true,
  format: "esm",
});
copyFileSync(join(here, "viewer/index.html"), join(out, "index.html"));
for (const name of ["index.html", "viewer.js"])
  writeFileSync(join(out, `${name}.gz`), gzipSync(readFileSync(join(out, name)), { level: 9 }));
