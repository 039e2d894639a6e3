// The tabs beside the panes. Each is built when it is first shown, and only that one is kept in sync.
import { Thumbnails } from "../../library/thumbnails.ts";
import { Controls } from "../../ui/controls.ts";
import { fill, h, setAttribute } from "../../ui/dom.ts";
import { iconButton } from "../../ui/widgets.ts";
import type { Desk } from "../commands.ts";
import { detailsTab } from "./details.ts";
import { imageTab } from "./image.ts";
import { measureTab } from "./measure.ts";
import { renderingTab } from "./rendering.ts";
import { seriesTab } from "./series.ts";

/** Below this the panel would crowd the panes, so it starts closed. */
const ROOMY = "(min-width: 1100px)";

interface Tab {
  button: HTMLElement;
  build: (controls: Controls) => HTMLElement;
  controls: Controls;
  content?: HTMLElement;
}

export class SidePanel {
  readonly element: HTMLElement;
  readonly toggle = iconButton("panel", "Side panel", () => {
    this.#setOpen(Boolean(this.element.hidden));
    this.sync();
  });
  readonly #body = h("div", { className: "tab", role: "tabpanel" });
  readonly #thumbnails: Thumbnails;
  readonly #tabs: Tab[];
  #shown: Tab;

  constructor(desk: Desk, open: (id: string) => void) {
    const { client, current } = desk.workspace;
    this.#thumbnails = new Thumbnails(client);
    const builders: Record<string, Tab["build"] | false> = {
      Image: (controls) => imageTab(desk, controls),
      "3D": !current.flat && ((controls) => renderingTab(desk.workspace, controls)),
      Measure: (controls) => measureTab(desk.workspace, controls),
      Series:
        (client.may("list") || client.session.study !== undefined) &&
        ((controls) => seriesTab(desk.workspace, controls, this.#thumbnails, open)),
      Info: () => detailsTab(current.volume),
    };
    this.#tabs = Object.entries(builders).flatMap(([name, build]) => {
      if (!build) return [];
      const tab: Tab = {
        button: h("button", { role: "tab", onclick: () => this.#show(tab) }, name),
        build,
        controls: new Controls(),
      };
      return [tab];
    });
    const list = h(
      "div",
      { role: "tablist", onkeydown: (event) => this.#step(event) },
      ...this.#tabs.map((tab) => tab.button),
    );
    this.element = h("aside", "side", list, this.#body);
    this.#select((this.#shown = this.#tabs[0]));
    this.#setOpen(matchMedia(ROOMY).matches);
  }

  sync(): void {
    if (this.element.hidden) return;
    const tab = this.#shown;
    tab.content ??= tab.build(tab.controls);
    if (!tab.content.parentNode) fill(this.#body, tab.content);
    tab.controls.sync();
  }

  close(): void {
    this.#thumbnails.close();
  }

  #show(tab: Tab): void {
    this.#select(tab);
    this.sync();
  }

  #select(tab: Tab): void {
    this.#shown = tab;
    for (const { button } of this.#tabs) {
      setAttribute(button, "aria-selected", button === tab.button);
      button.tabIndex = button === tab.button ? 0 : -1;
    }
  }

  #step(event: KeyboardEvent): void {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    this.#show(this.#tabs.at((this.#tabs.indexOf(this.#shown) + step) % this.#tabs.length)!);
    this.#shown.button.focus();
  }

  #setOpen(open: boolean): void {
    this.element.hidden = !open;
    setAttribute(this.toggle, "aria-pressed", open);
  }
}
