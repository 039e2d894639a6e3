// The administrator's token: asked for, and kept until the tab closes.
import { h } from "../ui/dom.ts";
import { icon } from "../ui/icons.ts";

// Several servers can share one origin, under different prefixes.
const KEY = `voxwire token ${location.pathname}`;

/** A frame may be refused storage, and then the token lasts until the page is reloaded. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

let token = withStorage((storage) => storage.getItem(KEY)) ?? undefined;

export const keptToken = (): string | undefined => token;

export function keepToken(value: string | undefined): void {
  token = value;
  withStorage((storage) => (value ? storage.setItem(KEY, value) : storage.removeItem(KEY)));
}

export function signInForm(problem: string, submit: (token: string) => void): HTMLElement {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    // People paste the whole address as often as the token.
    submit(input.value.trim().replace(/^.*token=([^&]*).*$/, "$1"));
  };
  queueMicrotask(() => input.focus());
  return h(
    "form",
    { className: "sign-in", onsubmit },
    h("h1", "brand", icon("logo"), "voxwire"),
    h("p", {}, "Open the address that the server printed when it started, or paste it here."),
    h("label", "group", "Access token or address", input),
    problem && h("p", { className: "problem", role: "alert" }, problem),
    h("button", "button primary", "Sign in"),
  );
}
