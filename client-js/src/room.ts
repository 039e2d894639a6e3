// A room: several people on one source, each free or following another.
import type { VoxwireError } from "./error.ts";
import { Listeners } from "./events.ts";
import type { Connection } from "./net/connection.ts";

/** What a member tells the others. It comes from their browser: check it before use. */
export interface Shared {
  name?: string;
  pointer?: unknown;
  following?: number | null;
  /** Reaches followers only. */
  state?: unknown;
}

export interface Member extends Omit<Shared, "state"> {
  member: number;
  /** Did not come by a shared link. */
  host?: boolean;
}

export class Room {
  /** Our own number. It changes after a lost connection. */
  member = 0;
  /** The others. */
  readonly members = new Map<number, Member>();
  readonly onMembers = new Listeners();
  /** What the member whom we follow sees. */
  readonly onState = new Listeners<unknown>();
  readonly #connection: Connection;
  #shared: Shared = {};

  /** Use `Client.join`. */
  constructor(connection: Connection) {
    this.#connection = connection;
    connection.on<Member>("hello", ({ member }) => {
      this.member = member;
      this.share({ ...this.#shared, following: null });
    });
    connection.on<Member>("member", (change) => {
      if (change.member === this.member) return;
      this.members.set(change.member, { ...this.members.get(change.member), ...change });
      this.onMembers.emit();
    });
    connection.on<Member>(
      "left",
      ({ member }) => this.members.delete(member) && this.onMembers.emit(),
    );
    connection.on<Shared>("state", ({ state }) => this.onState.emit(state));
    connection.onStatus.add((status) => {
      if (status !== "open") this.members.clear();
      this.onMembers.emit();
    });
  }

  get following(): Member | undefined {
    return this.members.get(this.#shared.following ?? -1);
  }

  /** Why we are no longer in the room. */
  get failure(): VoxwireError | undefined {
    return this.#connection.failure;
  }

  /** Each key keeps its value until it is shared again. */
  share(change: Shared): void {
    this.#shared = { ...this.#shared, ...change };
    this.#connection.send({ type: "share", ...change });
  }

  close(): void {
    this.#connection.close();
  }
}
