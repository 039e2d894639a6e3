// One socket to one source. It acknowledges what arrives, and reconnects until it is refused.
import { asVoxwireError, cancelled, VoxwireError } from "../error.ts";
import { Listeners } from "../events.ts";
import { unreachable, type Http } from "./http.ts";

const SUBPROTOCOL = "voxwire.1";
const RETRY_MS = { first: 100, most: 5000 };
/** A socket that owes us something and says nothing for this long is taken for lost. */
const SILENCE_MS = 30_000;

const FINAL_CLOSES: Record<number, [code: string, message: string]> = {
  1003: ["invalid", "the server refused a message"],
  1009: ["limit", "a message was too long for the server"],
  1013: ["limit", "the room is full"],
  4403: ["denied", "the link has expired or was revoked"],
  4404: ["not_found", "the volume was deleted"],
};

export interface Message {
  type: string;
  payload: Uint8Array<ArrayBuffer>;
  seq?: number;
  id?: number;
  request?: string;
  code?: string;
  message?: string;
}

export type Status = "connecting" | "open" | "reconnecting" | "closed";

export const errorOf = (message: Message): VoxwireError =>
  new VoxwireError(message.code ?? "io", message.message ?? "the request failed");

export class Connection {
  status: Status = "connecting";
  /** How many sockets have opened. */
  opens = 0;
  /** Why it closed. */
  failure?: VoxwireError;
  /** Set from the first hello, so that a reconnection gets the same bytes. */
  version?: string;
  readonly onStatus = new Listeners<Status>();
  /** Each says whether its channel waits for the server. */
  readonly waiting: (() => boolean)[] = [];

  readonly #http: Http;
  readonly #source: string;
  readonly #socketPath: string;
  readonly #member?: boolean;
  readonly #handlers = new Map<string, Listeners<Message>>();
  readonly #watchdog = setInterval(() => this.#checkSilence(), SILENCE_MS / 6);
  #socket?: WebSocket;
  #retry?: ReturnType<typeof setTimeout>;
  #failures = 0;
  #lastHeard = Date.now();

  /** `source` is a path such as "api/volumes/ID". One that is no `member` has only the room's clock. */
  constructor(http: Http, source: string, room?: string, member?: boolean) {
    this.#member = member;
    this.#http = http;
    this.#source = source;
    this.#socketPath = `${source}${room ? `/rooms/${encodeURIComponent(room)}` : ""}/socket`;
    void this.#connect();
  }

  /** A channel restates what it wants on every "hello". */
  on<Body>(type: string, handler: (message: Message & Body) => void): () => void {
    if (!this.#handlers.has(type)) this.#handlers.set(type, new Listeners());
    return this.#handlers.get(type)!.add(handler as (message: Message) => void);
  }

  /** The first hello, or the reason that there will be none. */
  opened<Body>(signal?: AbortSignal): Promise<Body> {
    const abort = (): void => this.close();
    return new Promise<Body>((resolve, reject) => {
      this.on<Body>("hello", resolve);
      this.onStatus.add(() => this.failure && reject(this.failure));
      if (signal?.aborted) abort();
      signal?.addEventListener("abort", abort);
    }).finally(() => signal?.removeEventListener("abort", abort));
  }

  /** Does nothing while the socket is down. */
  send(message: { type: string } & Record<string, unknown>): void {
    if (this.status === "open") this.#socket?.send(JSON.stringify(message));
  }

  close(reason = cancelled()): void {
    if (this.failure) return;
    this.failure = reason;
    clearInterval(this.#watchdog);
    clearTimeout(this.#retry);
    this.#dropSocket();
    this.#setStatus("closed");
  }

  async #connect(): Promise<void> {
    try {
      const url = this.#http.url(this.#socketPath, {
        ticket: await this.#http.ticket(),
        version: this.version,
        member: this.#member?.toString(),
      });
      if (this.failure) return;
      url.protocol = url.protocol.replace("http", "ws");
      const socket = (this.#socket = new WebSocket(url, SUBPROTOCOL));
      socket.binaryType = "arraybuffer";
      socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) =>
        this.#receive(parse(data));
      socket.onclose = ({ code }) => void this.#lost(code);
      socket.onerror = () => this.status === "open" || void this.#lost();
      this.#lastHeard = Date.now();
    } catch (error) {
      this.#retryAfter(asVoxwireError(error, "network"));
    }
  }

  #receive(message: Message): void {
    this.#lastHeard = Date.now();
    const hello = message.type === "hello";
    if (hello) [this.status, this.opens, this.#failures] = ["open", this.opens + 1, 0];
    if (message.seq !== undefined) this.send({ type: "ack", seq: message.seq });
    this.#handlers.get(message.type)?.emit(message);
    if (hello) this.onStatus.emit(this.status);
  }

  async #lost(closeCode = 0): Promise<void> {
    this.#dropSocket();
    if (closeCode in FINAL_CLOSES) return this.close(new VoxwireError(...FINAL_CLOSES[closeCode]));
    if (this.status === "open") {
      this.#setStatus("reconnecting");
      return this.#retryAfter(unreachable());
    }
    // Browsers hide why a socket was refused; the same request over HTTP says why.
    this.#http.dropTicket();
    const reason = await this.#http
      .request(this.#source, { query: { version: this.version } })
      .then(
        () => new VoxwireError("network", "the server answers, but its WebSocket cannot be opened"),
        (error) => asVoxwireError(error, "network"),
      );
    this.#retryAfter(reason);
  }

  #retryAfter(reason: VoxwireError): void {
    const hopeless = ["denied", "not_found", "invalid", "damaged"].includes(reason.code);
    if (this.failure || hopeless || (this.status === "connecting" && this.#failures >= 2))
      return this.close(reason);
    const delay = Math.min(RETRY_MS.first * 2 ** this.#failures++, RETRY_MS.most);
    this.#retry = setTimeout(() => void this.#connect(), delay * (0.5 + Math.random() / 2));
  }

  #checkSilence(): void {
    const owed = this.status !== "open" || this.waiting.some((waits) => waits());
    if (!this.#socket || !owed) this.#lastHeard = Date.now();
    else if (Date.now() - this.#lastHeard > SILENCE_MS) void this.#lost();
  }

  #dropSocket(): void {
    const socket = this.#socket;
    this.#socket = undefined;
    if (!socket) return;
    socket.onmessage = socket.onclose = socket.onerror = null;
    socket.close();
  }

  #setStatus(status: Status): void {
    this.status = status;
    this.onStatus.emit(status);
  }
}

function parse(data: string | ArrayBuffer): Message {
  if (typeof data === "string")
    return { ...(JSON.parse(data) as Message), payload: new Uint8Array() };
  const size = new DataView(data).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, size))) as Message;
  return { ...header, payload: new Uint8Array(data, 4 + size) };
}
