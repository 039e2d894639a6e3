// The replies channel: each request gets one answer, across lost connections too.
import { cancelled } from "../error.ts";
import { errorOf, type Connection, type Message } from "./connection.ts";

/** Requests beyond these wait here, where cancelling them costs nothing. */
const MAX_SENT = 32;

export type Reply<About> = Message & { about: About };

interface Open {
  request: { type: string; id: number };
  sent: boolean;
  resolve: (reply: Message) => void;
  reject(error: Error): void;
}

export class Replies {
  readonly #connection: Connection;
  readonly #open = new Map<number, Open>();
  #nextId = 1;

  constructor(connection: Connection) {
    this.#connection = connection;
    connection.waiting.push(() => this.#open.size > 0);
    connection.on("hello", () => {
      for (const open of this.#open.values()) open.sent = false;
      this.#sendMore();
    });
    connection.on("reply", (reply) => this.#take(reply.id)?.resolve(reply));
    connection.on("error", (error) => {
      if (error.request === this.#open.get(error.id!)?.request.type)
        this.#take(error.id)?.reject(errorOf(error));
    });
    connection.onStatus.add(() => {
      if (connection.failure)
        for (const id of this.#open.keys()) this.#take(id)?.reject(connection.failure);
    });
  }

  ask<About>(type: string, parameters: object, signal?: AbortSignal): Promise<Reply<About>> {
    if (signal?.aborted) return Promise.reject(cancelled());
    if (this.#connection.failure) return Promise.reject(this.#connection.failure);
    const id = this.#nextId++;
    const cancel = (): void => {
      if (this.#open.get(id)?.sent) this.#connection.send({ type: "cancel", id });
      this.#take(id)?.reject(cancelled());
    };
    signal?.addEventListener("abort", cancel);
    return new Promise<Reply<About>>((resolve, reject) => {
      this.#open.set(id, {
        request: { ...parameters, type, id },
        sent: false,
        resolve: resolve as Open["resolve"],
        reject,
      });
      this.#sendMore();
    }).finally(() => signal?.removeEventListener("abort", cancel));
  }

  #take(id = -1): Open | undefined {
    const open = this.#open.get(id);
    this.#open.delete(id);
    this.#sendMore();
    return open;
  }

  #sendMore(): void {
    let room = MAX_SENT;
    for (const open of this.#open.values()) {
      if (room-- === 0) return;
      if (!open.sent) this.#connection.send(open.request);
      open.sent = true;
    }
  }
}
