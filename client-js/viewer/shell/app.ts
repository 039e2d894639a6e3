// Signs in, and shows the page that the URL names.
import { connect, VoxwireError, type Client, type Query } from "../../src/index.ts";
import { Imports } from "../library/imports.ts";
import { LibraryPage } from "../library/page.ts";
import { principalSeries } from "../library/studies.ts";
import { fill, h } from "../ui/dom.ts";
import { sentence } from "../ui/format.ts";
import { button, notice } from "../ui/widgets.ts";
import { amendRoute, currentRoute, linkTo, urlOf, type Route } from "./route.ts";
import { keepToken, keptToken, signInForm, takeInterruptedRoute } from "./sign-in.ts";
import { openSourcePage } from "./source-page.ts";
import type { Page, Sources } from "./source.ts";

const LEAST_MEMORY_MB = 16;
const PATIENCE_MS = 200;
const FAILURES: Record<string, string> = { not_found: "Not found", network: "No connection" };

interface SignedIn {
  token: string;
  memoryBytes?: number;
  client: Client;
  /** Imports go on while their owner looks at something else. */
  imports: Imports;
  /** The library's search, which is kept out of the URL and so out of the browser's history. */
  search: Query;
}

export class App {
  readonly #root = h("div", "app");
  readonly #sources: Sources;
  #signedIn?: SignedIn;
  #page?: Page;
  #leaving = new AbortController();

  constructor(parent: HTMLElement, sources: Sources) {
    this.#sources = sources;
    parent.append(this.#root);
  }

  start(): void {
    addEventListener("hashchange", () => void this.#follow());
    // Otherwise a file dropped beside its target replaces the viewer.
    for (const type of ["dragover", "drop"])
      addEventListener(type, (event) => event.preventDefault());
    void this.#follow();
  }

  async #follow(typedToken?: string): Promise<void> {
    this.#leaving.abort();
    const { signal } = (this.#leaving = new AbortController());
    this.#page?.close();
    this.#page = undefined;
    for (const open of document.querySelectorAll("dialog, .menu, .toast")) open.remove();

    // Even without a token, the server's refusal says how people sign in.
    const token = typedToken ?? currentRoute().token ?? keptToken() ?? "";

    // Most pages open sooner than a notice could be drawn.
    const patience = setTimeout(
      () => signal.aborted || fill(this.#root, notice("busy", "Opening…")),
      PATIENCE_MS,
    );
    try {
      const page = await this.#open(await this.#signIn(token, signal), currentRoute(), signal);
      if (signal.aborted) return page.close();
      this.#page = page;
      fill(this.#root, page.element);
    } catch (error) {
      if (!signal.aborted) this.#showFailure(error, token);
    } finally {
      clearTimeout(patience);
    }
  }

  async #signIn(token: string, signal: AbortSignal): Promise<SignedIn> {
    const megabytes = Number(currentRoute().memory);
    const memoryBytes = megabytes > 0 ? Math.max(megabytes, LEAST_MEMORY_MB) * 1e6 : undefined;
    if (this.#signedIn?.token !== token || this.#signedIn.memoryBytes !== memoryBytes) {
      this.#disconnect();
      const client = await connect(new URL(".", location.href), { token, memoryBytes });
      if (signal.aborted) client.close();
      signal.throwIfAborted();
      this.#signedIn = { token, memoryBytes, client, imports: new Imports(client), search: {} };
    }
    // A guest's token is the link itself. Others' must not be copied along with a URL.
    const guest = this.#signedIn.client.session.role === "guest";
    if (!guest) keepToken(token);
    amendRoute({ ...takeInterruptedRoute(), token: guest ? token : undefined });
    return this.#signedIn;
  }

  async #open(
    { client, imports, search }: SignedIn,
    route: Route,
    signal: AbortSignal,
  ): Promise<Page> {
    const { session } = client;
    const named = Object.keys(this.#sources).find((kind) => route[kind]);
    const shared = !named && session.volume && (await client.details(session.volume, signal));
    const kind = named ?? (shared ? shared.kind : "volume");
    let id = route[kind] ?? session.volume;
    if (!id && (route.study || route.accession)) {
      const wanted = { study_uid: route.study, accession: route.accession };
      const { volumes } = await client.list({ ...wanted, limit: 1000 }, signal);
      if (volumes.length === 0)
        throw new VoxwireError("not_found", "no study has that UID or accession number");
      // Accession numbers can repeat, and the wrong patient must never open by itself.
      const studies = new Set(volumes.map((entry) => `${entry.patient_id}/${entry.study_uid}`));
      if (studies.size > 1) return new LibraryPage(client, imports, wanted, () => this.#signOut());
      id = principalSeries(volumes).id;
      amendRoute({ study: undefined, accession: undefined, volume: id });
    }
    if (!id) return new LibraryPage(client, imports, search, () => this.#signOut());
    return openSourcePage(client, kind, id, this.#sources[kind], signal);
  }

  #showFailure(error: unknown, token: string): void {
    const { code, signIn } = error instanceof VoxwireError ? error : { code: "", signIn: "" };
    if (code === "denied" && (!this.#signedIn || signIn)) {
      const submit = (typed: string): void => void this.#follow(typed);
      return fill(this.#root, signInForm(token && sentence(error), signIn, submit));
    }
    const title = FAILURES[code] ?? "This cannot be opened";
    const retry = button("Try again", () => this.#follow(), "primary");
    const toLibrary =
      this.#signedIn?.client.may("list") &&
      h("a", { className: "button", href: linkTo({}) }, "All studies");
    fill(this.#root, notice("warning", title, sentence(error), retry, toLibrary));
  }

  #signOut(): void {
    keepToken(undefined);
    this.#disconnect();
    history.replaceState(null, "", urlOf({}));
    void this.#follow();
  }

  #disconnect(): void {
    this.#signedIn?.imports.cancel();
    this.#signedIn?.client.close();
    this.#signedIn = undefined;
  }
}
