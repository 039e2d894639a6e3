// Requests with the token, whose failures all become VoxwireErrors.
import { cancelled, VoxwireError } from "../error.ts";

export type Parameters = Record<string, string | number | boolean | undefined>;

export interface RequestOptions {
  method?: string;
  query?: Parameters;
  json?: unknown;
  signal?: AbortSignal;
}

export function unreachable(): VoxwireError {
  return new VoxwireError("network", "the server cannot be reached");
}

/** A proxy's error page is not JSON, and means that the server behind it is away. */
export function refusal(status: number, body: string): VoxwireError {
  try {
    const { code, message, sign_in } = JSON.parse(body) as Record<string, string | undefined>;
    if (code && message) return Object.assign(new VoxwireError(code, message), { signIn: sign_in });
  } catch {
    // Reported below.
  }
  return new VoxwireError("network", `the server answered with status ${status}`);
}

export class Http {
  readonly base: URL;
  readonly headers: Record<string, string>;
  #ticket?: { value: Promise<string>; staleAt: number };

  constructor(base: URL, token: string) {
    if (!/^[!-~]*$/.test(token)) throw new VoxwireError("denied", "that is not an access token");
    this.base = base;
    this.headers = { Authorization: `Bearer ${token}` };
  }

  url(path: string, query: Parameters = {}): URL {
    const url = new URL(path, this.base);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
    return url;
  }

  async request(
    path: string,
    options: RequestOptions = {},
  ): Promise<{ headers: Headers; body: Blob }> {
    const { method, query, json, signal } = options;
    let response: Response;
    let body: Blob;
    try {
      response = await fetch(this.url(path, query), {
        method: method ?? (json ? "POST" : "GET"),
        headers: json ? { ...this.headers, "Content-Type": "application/json" } : this.headers,
        body: json ? JSON.stringify(json) : undefined,
        cache: "no-store",
        signal,
      });
      body = await response.blob();
    } catch {
      throw signal?.aborted ? cancelled() : unreachable();
    }
    if (!response.ok) throw refusal(response.status, await body.text());
    return { headers: response.headers, body };
  }

  async json<Result>(path: string, options?: RequestOptions): Promise<Result> {
    return JSON.parse(await (await this.request(path, options)).body.text()) as Result;
  }

  /** A ticket for sockets and downloads. One is kept while it is fresh, to save a round trip. */
  ticket(): Promise<string> {
    if (this.#ticket && Date.now() < this.#ticket.staleAt) return this.#ticket.value;
    const value = this.json<{ ticket: string }>("api/tickets", { method: "POST" }).then(
      ({ ticket }) => ticket,
    );
    value.catch(() => this.dropTicket());
    this.#ticket = { value, staleAt: Date.now() + 40_000 };
    return value;
  }

  dropTicket(): void {
    this.#ticket = undefined;
  }
}
