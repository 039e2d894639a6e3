// A worker with a decoder in it, called like an object. Nothing is shared: buffers move.
import { asVoxwireError, cancelled, VoxwireError } from "../error.ts";
import type { Jobs } from "./jobs.ts";
import { buffersOf, inNode, type Order, type Outcome } from "./messages.ts";

let compiled: Promise<WebAssembly.Module> | undefined;

async function compile(): Promise<WebAssembly.Module> {
  const url = new URL("./decoder.wasm", import.meta.url);
  if (inNode)
    return WebAssembly.compile(await process.getBuiltinModule("node:fs/promises").readFile(url));
  return WebAssembly.compile(await (await fetch(url)).arrayBuffer());
}

interface Port {
  postMessage(order: Order, transfer: ArrayBuffer[]): void;
  terminate(): unknown;
  ref?(): void;
  unref?(): void;
}

function startWorker(answer: (outcome: Outcome) => void, fail: (error: unknown) => void): Port {
  if (inNode) {
    const threads = process.getBuiltinModule("node:worker_threads");
    const worker = new threads.Worker(new URL("./worker.js", import.meta.url), { execArgv: [] });
    return worker.on("message", answer).on("error", fail);
  }
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  worker.onmessage = (event: MessageEvent<Outcome>) => answer(event.data);
  worker.onerror = () => fail("the decoder could not be started");
  return worker;
}

export class Thread {
  readonly #port = startWorker(
    (outcome) => this.#answer(outcome),
    (error) => this.close(asVoxwireError(error, "unsupported")),
  );
  readonly #waiting: { resolve(result: unknown): void; reject(error: Error): void }[] = [];
  readonly #started = this.#start();
  #failure?: VoxwireError;

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  /** Typed arrays among the parameters are given away. */
  async call<Job extends keyof Jobs>(
    job: Job,
    ...parameters: Parameters<Jobs[Job]>
  ): Promise<ReturnType<Jobs[Job]>> {
    await this.#started;
    return (await this.#send({ job, parameters }, buffersOf(parameters))) as ReturnType<Jobs[Job]>;
  }

  close(reason = cancelled()): void {
    this.#failure ??= reason;
    this.#port.terminate();
    for (const call of this.#waiting.splice(0)) call.reject(this.#failure);
  }

  async #start(): Promise<void> {
    try {
      await this.#send({ module: await (compiled ??= compile()) }, []);
    } catch (error) {
      if (!this.failed) compiled = undefined;
      this.close(asVoxwireError(error, "unsupported"));
    }
  }

  #send(order: Order, transfer: ArrayBuffer[]): Promise<unknown> {
    if (this.#failure) return Promise.reject(this.#failure);
    this.#port.ref?.();
    this.#port.postMessage(order, transfer);
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  #answer(outcome: Outcome): void {
    const call = this.#waiting.shift();
    // An idle worker must not keep a Node program alive.
    if (this.#waiting.length === 0) this.#port.unref?.();
    if ("result" in outcome) call?.resolve(outcome.result);
    else call?.reject(new VoxwireError(outcome.code, outcome.message));
  }
}
