// What passes between a thread and its worker, in a browser and in Node alike.
import type { Jobs } from "./jobs.ts";

export type Order = { module: WebAssembly.Module } | { job: keyof Jobs; parameters: unknown[] };
export type Outcome = { result: unknown } | { code: string; message: string };

export const inNode = typeof process === "object" && "getBuiltinModule" in process;

/** The buffers of a message's typed arrays, which move to the other side instead of being copied. */
export function buffersOf(value: unknown): ArrayBuffer[] {
  const parts = ArrayBuffer.isView(value) ? [value] : Object.values(value ?? {});
  return parts.filter((part) => ArrayBuffer.isView(part)).map((part) => part.buffer as ArrayBuffer);
}
