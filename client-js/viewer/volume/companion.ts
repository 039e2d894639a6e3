// A second volume, open for as long as the state names it: the overlay, or the prior.
import { isCancelled, type Client } from "../../src/index.ts";
import { Subject } from "./subject.ts";

export class Companion {
  subject?: Subject;
  readonly #client: Client;
  readonly #opened: (subject: Subject) => void;
  readonly #failed: (error: unknown) => void;
  #id?: string;
  #opening = new AbortController();

  constructor(
    client: Client,
    opened: (subject: Subject) => void,
    failed: (error: unknown) => void,
  ) {
    this.#client = client;
    this.#opened = opened;
    this.#failed = failed;
  }

  hold(id: string | undefined): void {
    if (id === this.#id) return;
    this.#id = id;
    this.#opening.abort();
    this.subject?.volume.close();
    this.subject = undefined;
    if (id) void this.#open(id, (this.#opening = new AbortController()).signal);
  }

  async #open(id: string, signal: AbortSignal): Promise<void> {
    try {
      const volume = await this.#client.open(id, signal);
      if (signal.aborted) return volume.close();
      volume.onStatus.add(() => volume.failure && !signal.aborted && this.#failed(volume.failure));
      this.#opened((this.subject = new Subject(volume)));
    } catch (error) {
      if (!isCancelled(error)) this.#failed(error);
    }
  }
}
