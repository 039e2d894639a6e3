// Starts the program under test on a store of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const PROGRAM = resolve(process.env.VOXWIRE ?? join(ROOT, "build/voxwire"));

/** A folder that goes when this process ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "voxwire-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function startServer(paths, { data = scratchFolder(), device = "cpu" } = {}) {
  const words = ["serve", "--listen", "127.0.0.1:0", "--device", device, "--data", data, ...paths];
  const child = spawn(PROGRAM, words, { stdio: ["ignore", "pipe", "pipe"] });
  const ended = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  process.on("exit", () => child.kill());
  const [url] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
  if (typeof url !== "string") throw new Error(`the server did not start: ${log}`);

  const token = url.split("token=")[1];
  const request = (path, options) =>
    fetch(new URL(path, url), { headers: { Authorization: `Bearer ${token}` }, ...options });
  const volumes = async () => (await (await request("api/volumes")).json()).volumes;
  const entries = await volumes();
  return {
    url,
    token,
    port: Number(new URL(url).port),
    request,
    volumes,
    /** Of a volume that was imported at the start. */
    id: (name) =>
      entries.find((entry) => (entry.series_description ?? entry.name).startsWith(name)).id,
    async stop() {
      child.kill();
      const [status] = await ended;
      if (status !== 0) throw new Error(`the server ended with status ${status}: ${log}`);
    },
  };
}
