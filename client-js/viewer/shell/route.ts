// Where the viewer is. It all lies in the URL's fragment, which browsers never send.

export type Route = Record<string, string | undefined>;

/** These stay in the URL from page to page. */
const STICKY = ["token", "memory"];

/** Other systems may put their parameters in the query instead. */
export function currentRoute(): Route {
  const parts = [location.search, location.hash.slice(1)];
  return Object.fromEntries(parts.flatMap((part) => [...new URLSearchParams(part)]));
}

export function urlOf(route: Route): string {
  const given = Object.entries(route).filter((entry): entry is [string, string] =>
    Boolean(entry[1]),
  );
  return `${location.origin}${location.pathname}#${new URLSearchParams(given)}`;
}

/** The URL of another page in the same session. */
export function linkTo(route: Route): string {
  const current = currentRoute();
  return urlOf({ ...Object.fromEntries(STICKY.map((name) => [name, current[name]])), ...route });
}

/** Changes the URL without leaving the page. */
export function amendRoute(change: Route): void {
  history.replaceState(null, "", urlOf({ ...currentRoute(), ...change }));
}

/** Views hold ASCII only. The result survives mail and chat programs. */
export function encodeView(view: unknown): string {
  return btoa(JSON.stringify(view)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** Null, which no screen accepts, if the text is damaged. */
export function decodeView(text: string): unknown {
  try {
    return JSON.parse(atob(text.replaceAll("-", "+").replaceAll("_", "/")));
  } catch {
    return null;
  }
}
