// The user's token: asked for, and kept until the tab closes.
import { h } from "../ui/dom.ts";
import { icon } from "../ui/icons.ts";
import { currentRoute, type Route } from "./route.ts";

// Several servers can share one origin, under different prefixes.
const KEY = `voxwire token ${location.pathname}`;
const ROUTE_KEY = `voxwire route ${location.pathname}`;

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

/** Where the user was going before leaving for the identity provider. It is given once. */
export function takeInterruptedRoute(): Route | undefined {
  return withStorage((storage) => {
    const route = JSON.parse(storage.getItem(ROUTE_KEY) ?? "{}") as Route;
    storage.removeItem(ROUTE_KEY);
    // An abandoned sign-in must not redirect a later link.
    return Object.keys(currentRoute()).every((key) => key === "token") ? route : {};
  });
}

function providerLink(href: string): HTMLElement {
  const route = JSON.stringify({ ...currentRoute(), token: undefined });
  const onclick = (): void => withStorage((storage) => storage.setItem(ROUTE_KEY, route));
  return h("a", { className: "button primary", href, onclick }, "Sign in with your organisation");
}

/** `provider` is the address of the server's own sign-in, if it has one. */
export function signInForm(
  problem: string,
  provider: string | undefined,
  submit: (token: string) => void,
): HTMLElement {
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
    provider
      ? providerLink(provider)
      : h("p", {}, "Open the address that the server printed when it started, or paste it here."),
    h("label", "group", "Access token or address", input),
    problem && h("p", { className: "problem", role: "alert" }, problem),
    h("button", provider ? "button" : "button primary", "Sign in"),
  );
}
