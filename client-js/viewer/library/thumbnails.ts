// Fetches thumbnails as they scroll into view, a few at a time so that they never hold up a slice.
import type { Client } from "../../src/index.ts";
import { h } from "../ui/dom.ts";
import { icon } from "../ui/icons.ts";

const AT_ONCE = 2;

export class Thumbnails {
  readonly #client: Client;
  readonly #closing = new AbortController();
  readonly #ids = new WeakMap<Element, string>();
  readonly #visible = new Set<Element>();
  readonly #observer = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes)
      if (isIntersecting) this.#visible.add(target);
      else this.#visible.delete(target);
    this.#fetchMore();
  });
  #fetching = 0;

  constructor(client: Client) {
    this.#client = client;
  }

  element(id: string): HTMLElement {
    const frame = h("div", "thumbnail", icon("logo"));
    this.#ids.set(frame, id);
    this.#observer.observe(frame);
    return frame;
  }

  close(): void {
    this.#closing.abort();
    this.#observer.disconnect();
    this.#visible.clear();
  }

  #fetchMore(): void {
    for (const frame of this.#visible) {
      if (this.#fetching === AT_ONCE) return;
      this.#visible.delete(frame);
      this.#observer.unobserve(frame);
      void this.#fetch(frame);
    }
  }

  async #fetch(frame: Element): Promise<void> {
    this.#fetching++;
    try {
      const src = URL.createObjectURL(
        await this.#client.thumbnail(this.#ids.get(frame)!, this.#closing.signal),
      );
      const release = (): void => URL.revokeObjectURL(src);
      frame.replaceChildren(
        h("img", { src, alt: "", draggable: false, onload: release, onerror: release }),
      );
    } catch {
      // The placeholder stays; opening the series says what is wrong with it.
    }
    this.#fetching--;
    this.#fetchMore();
  }
}
