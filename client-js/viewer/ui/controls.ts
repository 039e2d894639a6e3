// Form controls that show a value kept elsewhere. `sync` brings them all up to date.
import { h, setAttribute, setText, type Child } from "./dom.ts";

export interface Binding<Value> {
  get: () => Value;
  set: (value: Value) => void;
}

interface Range {
  min: number;
  max: number;
  step: number;
}

export class Controls {
  readonly #updates: (() => void)[] = [];

  sync(): void {
    for (const update of this.#updates) update();
  }

  onSync(update: () => void): void {
    this.#updates.push(update);
  }

  /** A group that is there only while `shown`. */
  when(shown: () => unknown, ...children: Child[]): HTMLElement {
    const group = h("div", "group", ...children);
    this.onSync(() => group.toggleAttribute("hidden", !shown()));
    return group;
  }

  pressed(button: HTMLElement, isPressed: () => boolean): HTMLElement {
    this.onSync(() => setAttribute(button, "aria-pressed", isPressed()));
    return button;
  }

  checkbox(label: string, { get, set }: Binding<boolean>): HTMLElement {
    const input: HTMLInputElement = h("input", {
      type: "checkbox",
      onchange: () => set(input.checked),
    });
    this.onSync(() => (input.checked = get()));
    return h("label", "check", input, label);
  }

  /** `options` maps values to their names. */
  select<Value extends string>(
    label: string,
    options: Record<Value, string>,
    { get, set }: Binding<Value>,
  ): HTMLElement {
    const input: HTMLSelectElement = h(
      "select",
      { ariaLabel: label, onchange: () => set(input.value as Value) },
      ...Object.entries<string>(options).map(([value, name]) => h("option", { value }, name)),
    );
    this.onSync(() => show(input, get()));
    return h("label", "field", h("span", {}, label), input);
  }

  number(label: string, { get, set }: Binding<number>): HTMLElement {
    const input: HTMLInputElement = h("input", { type: "number", step: "any" });
    const update = (): void => show(input, String(Number(get().toPrecision(5))));
    input.onchange = () =>
      Number.isFinite(input.valueAsNumber) ? set(input.valueAsNumber) : update();
    this.onSync(() => document.activeElement === input || update());
    return h("label", "field", h("span", {}, label), input);
  }

  range(label: string, { min, max, step }: Range, { get, set }: Binding<number>): HTMLInputElement {
    const limits = { min: String(min), max: String(max), step: String(step) };
    const input = h("input", { type: "range", ariaLabel: label, ...limits });
    input.oninput = () => set(input.valueAsNumber);
    this.onSync(() => show(input, String(get())));
    return input;
  }

  slider(
    label: string,
    range: Range,
    binding: Binding<number>,
    describe: (value: number) => string,
  ): HTMLElement {
    const reading = h("span", "reading");
    this.onSync(() => setText(reading, describe(binding.get())));
    return h(
      "label",
      "field slider",
      h("span", {}, label),
      this.range(label, range, binding),
      reading,
    );
  }
}

function show(input: HTMLInputElement | HTMLSelectElement, value: string): void {
  if (input.value !== value) input.value = value;
}

export function section(title: string, ...children: Child[]): HTMLElement {
  return h("section", "group", h("h3", {}, title), ...children);
}
