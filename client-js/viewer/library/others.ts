// The library's sources that are not volumes, a section for each kind.
import type { Client, OtherEntry, Query } from "../../src/index.ts";
import { linkTo } from "../shell/route.ts";
import { fill, h } from "../ui/dom.ts";
import { confirm, iconButton, menu, report } from "../ui/widgets.ts";
import type { Thumbnails } from "./thumbnails.ts";

const HEADINGS = { panorama: "Panoramas", molecule: "Molecules" };
const MOST_SHOWN = 200;

export class OtherSources {
  readonly element = h("div", { className: "studies", hidden: true });
  readonly #client: Client;
  readonly #thumbnails: Thumbnails;
  readonly #tiles = new Map<string, HTMLElement>();

  constructor(client: Client, thumbnails: Thumbnails) {
    this.#client = client;
    this.#thumbnails = thumbnails;
  }

  get isEmpty(): boolean {
    return this.element.childElementCount === 0;
  }

  async load(query: Query, signal?: AbortSignal): Promise<void> {
    const sections = Object.entries(HEADINGS).map(async ([kind, heading]) => {
      const page = await this.#client.listKind(kind, { ...query, limit: MOST_SHOWN }, signal);
      const more = page.total > MOST_SHOWN && `The newest of ${page.total}; search for the others`;
      return () =>
        page.total > 0 &&
        h(
          "section",
          "study",
          h("header", {}, h("h2", {}, heading), more && h("p", {}, more)),
          h("div", "tiles", ...page.volumes.map((entry) => this.#tile(entry))),
        );
    });
    fill(this.element, ...(await Promise.all(sections)).map((build) => build()));
    this.element.hidden = this.isEmpty;
  }

  #tile({ id, kind, name, summary }: OtherEntry): HTMLElement {
    const remove = async (): Promise<void> => {
      const question = `“${name}” will be deleted from the server.`;
      if (!(await confirm(`Delete this ${kind}?`, question, "Delete"))) return;
      await this.#client.delete(id);
      tile.remove();
    };
    const items = [{ label: "Delete…", run: () => remove().catch(report) }];
    const tile: HTMLElement =
      this.#tiles.get(id) ??
      h(
        "div",
        "tile",
        h(
          "a",
          { href: linkTo({ [kind]: id }), title: name, draggable: false },
          this.#thumbnails.element(id),
          h("strong", {}, name),
          h("span", {}, summary),
        ),
        this.#client.may("delete") &&
          iconButton("more", `Actions for ${name}`, (event) => menu(event, items)),
      );
    this.#tiles.set(id, tile);
    return tile;
  }
}
