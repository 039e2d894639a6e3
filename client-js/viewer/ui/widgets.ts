// Buttons, menus, dialogs and messages.
import { isCancelled } from "../../src/index.ts";
import { h, type Child } from "./dom.ts";
import { sentence } from "./format.ts";
import { icon, type IconName } from "./icons.ts";

const TOAST_MS = 6000;

type Action = (event: MouseEvent) => unknown;

export function button(
  label: string,
  onclick: Action,
  className = "",
  picture?: IconName,
): HTMLButtonElement {
  const properties = { type: "button" as const, className: `button ${className}`, onclick };
  return h("button", properties, picture && icon(picture), h("span", {}, label));
}

export function iconButton(
  picture: IconName,
  label: string,
  onclick: Action,
  key?: string,
): HTMLButtonElement {
  const title = key ? `${label} (${key})` : label;
  const properties = { className: "icon-button", ariaLabel: label, title, onclick };
  return h("button", { type: "button", ...properties }, icon(picture));
}

export const spinner = (): HTMLElement => h("div", "spinner");

/** Fills a space that has nothing else to show. */
export function notice(
  picture: IconName | "busy",
  title: string,
  detail = "",
  ...actions: Child[]
): HTMLElement {
  return h(
    "div",
    { className: `notice ${picture}-notice`, role: picture === "warning" ? "alert" : "status" },
    picture === "busy" ? spinner() : icon(picture),
    h("h2", {}, title),
    detail && h("p", {}, detail),
    h("div", "row", ...actions),
  );
}

export function toast(text: string, action?: HTMLElement): void {
  document.querySelector(".toast")?.remove();
  const element = h("div", { className: "toast", role: "alert", popover: "manual" }, text, action);
  document.body.append(element);
  element.showPopover();
  setTimeout(() => element.remove(), TOAST_MS);
}

/** The last stop for the failure of something that the user asked for. */
export function report(error: unknown): void {
  if (!isCancelled(error)) toast(sentence(error));
}

export function dialog(title: string, ...content: Child[]): HTMLDialogElement {
  const element: HTMLDialogElement = h(
    "dialog",
    { ariaLabel: title, onclose: () => element.remove() },
    h("h2", {}, title),
    ...content,
    iconButton("close", "Close", () => element.close()),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

export function confirm(title: string, question: string, verb: string): Promise<boolean> {
  const element: HTMLDialogElement = dialog(
    title,
    h("p", {}, question),
    h(
      "div",
      "row end",
      button("Cancel", () => element.close()),
      button(verb, () => element.close("yes"), "danger"),
    ),
  );
  return new Promise((resolve) =>
    element.addEventListener("close", () => resolve(element.returnValue === "yes")),
  );
}

export interface MenuItem {
  label: string;
  run: () => unknown;
  checked?: boolean;
}

/** Opens under the button that `event` came from. */
export function menu(event: Event, items: MenuItem[]): void {
  const anchor = event.currentTarget as HTMLElement;
  const buttons = items.map(({ label, run, checked }) => {
    const onclick = (): void => {
      element.hidePopover();
      run();
    };
    const role =
      checked === undefined
        ? { role: "menuitem" }
        : { role: "menuitemradio", ariaChecked: String(checked) };
    return h("button", { onclick, ...role }, label);
  });
  const element = h("div", { className: "menu", role: "menu", popover: "auto" }, ...buttons);
  element.ontoggle = ({ newState }) => newState === "closed" && element.remove();
  element.onkeydown = (press) => {
    press.stopPropagation();
    const step = { ArrowDown: 1, ArrowUp: -1 }[press.key];
    if (!step) return;
    press.preventDefault();
    buttons
      .at((buttons.indexOf(press.target as HTMLButtonElement) + step) % buttons.length)
      ?.focus();
  };
  document.body.append(element);
  element.showPopover();
  const { left, bottom } = anchor.getBoundingClientRect();
  element.style.left = `${Math.min(left, innerWidth - element.offsetWidth - 8)}px`;
  element.style.top = `${Math.min(bottom + 4, innerHeight - element.offsetHeight - 8)}px`;
  buttons[0].focus();
}
