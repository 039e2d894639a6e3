// The entry point of every worker. It answers orders one by one, in order.
import { Jobs } from "./decode/jobs.ts";
import { buffersOf, inNode, type Order, type Outcome } from "./decode/messages.ts";
import { asVoxwireError } from "./error.ts";

const port = (inNode
  ? process.getBuiltinModule("node:worker_threads").parentPort
  : globalThis) as unknown as MessagePort;
let jobs: Jobs;

port.onmessage = ({ data: order }: MessageEvent<Order>) => {
  try {
    let result: unknown;
    if ("module" in order) jobs = new Jobs(order.module);
    else result = (jobs[order.job] as (...parameters: unknown[]) => unknown)(...order.parameters);
    port.postMessage({ result } satisfies Outcome, buffersOf(result));
  } catch (error) {
    const { code, message } = asVoxwireError(
      error,
      error instanceof RangeError ? "no_memory" : "damaged",
    );
    port.postMessage({ code, message } satisfies Outcome);
  }
};
