// The text over a pane's image. It is made of elements, so that screen readers can read it.
import { directionLetters, vector, type Basis } from "../../../src/index.ts";
import { h, setText } from "../../ui/dom.ts";

const PLACES = [
  "patient",
  "series",
  "title",
  "position",
  "value",
  "window",
  "badge",
  "top",
  "right",
  "bottom",
  "left",
] as const;
type Place = (typeof PLACES)[number];

export class Captions {
  readonly element: HTMLElement;
  readonly #texts = Object.fromEntries(
    PLACES.map((place) => [place, h("div", `caption ${place}`)]),
  ) as Record<Place, HTMLDivElement>;

  constructor() {
    const { patient, series, title, position, value, window, badge, top, right, bottom, left } =
      this.#texts;
    this.element = h(
      "div",
      "captions",
      h("div", "corner start", patient, series),
      h("div", "corner end", title, position),
      h("div", "corner start foot", value),
      h("div", "corner end foot", window),
      ...[top, right, bottom, left, badge],
    );
  }

  set(texts: Partial<Record<Place, string>>): void {
    for (const place of PLACES)
      if (texts[place] !== undefined) setText(this.#texts[place], texts[place]);
  }

  setLetters({ right, down }: Basis): void {
    const opposite = (way: vector.Vec3): string => directionLetters(vector.scale(way, -1));
    this.set({
      top: opposite(down),
      right: directionLetters(right),
      bottom: directionLetters(down),
      left: opposite(right),
    });
  }
}
