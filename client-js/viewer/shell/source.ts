// What the shell and a kind of source (a volume, say) know of each other.
import type { Client, Listeners } from "../../src/index.ts";

export interface Page {
  element: HTMLElement;
  close(): void;
}

export interface Pointer {
  name: string;
  color: string;
  /** What another member's screen gave to `onPointer`. Check it before use. */
  place: unknown;
}

export interface SourceScreen extends Page {
  /** For the page's header: what is shown, and how far it has loaded. */
  heading: HTMLElement;
  /** What the user sees, as JSON. A shared view names no other source. */
  view(shared: boolean): unknown;
  /** Takes a view from a link or a room. Throws, changing nothing, if it makes no sense. */
  restore(view: unknown): void;
  onView: Listeners<"user" | "restored">;
  onPointer: Listeners<unknown>;
  showPointers(pointers: Pointer[]): void;
  /** For a screen that goes by its room's clock: the user has joined this room, or left theirs. */
  enterRoom?(room?: string): void;
}

export interface SourceContext {
  client: Client;
  id: string;
  /** As for `restore`. */
  view?: unknown;
  /** The room that the page is about to join. */
  room?: string;
  signal: AbortSignal;
  /** Leaves for another source of the same kind. */
  open: (id: string) => void;
}

export type OpenSource = (context: SourceContext) => Promise<SourceScreen>;

/** By the name that each kind has in a URL. */
export type Sources = Record<string, OpenSource>;
