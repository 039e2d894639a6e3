// The way in: a server and a token.
import { Thread } from "./decode/thread.ts";
import { Memory } from "./memory.ts";
import { Connection } from "./net/connection.ts";
import { Http } from "./net/http.ts";
import { upload, type UploadOptions } from "./net/upload.ts";
import { Room } from "./room.ts";
import type {
  Details,
  ExportFormat,
  ImportReport,
  Link,
  OtherEntry,
  Page,
  Query,
  Session,
  View,
} from "./types.ts";
import { Volume, volumePath } from "./volume.ts";

const ROLES = ["guest", "viewer", "uploader", "administrator"];
const LEAST_ROLES = {
  list: "viewer",
  upload: "uploader",
  delete: "administrator",
  share: "administrator",
};

export interface ConnectOptions {
  /** By default, the one in the URL. */
  token?: string;
  /** For decoded volumes and slices; 512 MB by default. */
  memoryBytes?: number;
}

/** `address` is the URL that `voxwire serve` prints, or the server's base URL. */
export async function connect(
  address: string | URL,
  options: ConnectOptions = {},
): Promise<Client> {
  const url = new URL(address);
  const token =
    options.token ??
    new URLSearchParams(url.hash.slice(1)).get("token") ??
    url.searchParams.get("token");
  const http = new Http(new URL(url.pathname.replace(/\/?$/, "/"), url), token ?? "");
  const [session] = await Promise.all([http.json<Session>("api/session"), http.ticket()]);
  return new Client(http, session, new Memory(options.memoryBytes ?? 512e6));
}

export class Client {
  /** What the token may do. */
  readonly session: Session;
  readonly #http: Http;
  readonly #memory: Memory;
  readonly #connections = new Set<Connection>();
  #sliceThread = new Thread();
  #spareThread?: Thread;

  /** Use `connect`. */
  constructor(http: Http, session: Session, memory: Memory) {
    this.session = session;
    this.#http = http;
    this.#memory = memory;
  }

  get base(): URL {
    return new URL(this.#http.base);
  }

  /** Whether the token's role allows something. A guest may only view what its link names. */
  may(action: keyof typeof LEAST_ROLES): boolean {
    return ROLES.indexOf(this.session.role) >= ROLES.indexOf(LEAST_ROLES[action]);
  }

  /** In bytes. */
  get memory(): { used: number; budget: number } {
    return { used: this.#memory.used, budget: this.#memory.budget };
  }

  list(query: Query = {}, signal?: AbortSignal): Promise<Page> {
    return this.#http.json("api/volumes", { query: { ...query }, signal });
  }

  /** The sources of another kind, such as "panorama". */
  listKind(
    kind: string,
    query: Query = {},
    signal?: AbortSignal,
  ): Promise<{ total: number; volumes: OtherEntry[] }> {
    return this.#http.json("api/volumes", { query: { ...query, kind }, signal });
  }

  details(id: string, signal?: AbortSignal): Promise<Details> {
    return this.#http.json(volumePath(id), { signal });
  }

  async thumbnail(id: string, signal?: AbortSignal): Promise<Blob> {
    return (await this.#http.request(`${volumePath(id)}/thumbnail`, { signal })).body;
  }

  presets(): Promise<Record<string, View>> {
    return this.#http.json("api/presets");
  }

  /** Call when a volume is likely to be opened soon: it saves a round trip and a worker's start. */
  prepare(): void {
    this.#spareThread ??= new Thread();
    this.#http.ticket().catch(() => undefined);
  }

  async open(id: string, signal?: AbortSignal): Promise<Volume> {
    const connection = this.#connect(id);
    const { volume } = await connection.opened<{ volume: Details }>(signal);
    const sliceThread = (): Thread =>
      this.#sliceThread.failed ? (this.#sliceThread = new Thread()) : this.#sliceThread;
    const newThread = (): Thread => {
      const spare = this.#spareThread;
      this.#spareThread = undefined;
      return spare && !spare.failed ? spare : new Thread();
    };
    return new Volume(
      { http: this.#http, memory: this.#memory, sliceThread, newThread },
      connection,
      volume,
    );
  }

  /** A socket to a source of any kind, for that kind's own class. */
  attach(id: string, room?: string, { member }: { member?: boolean } = {}): Connection {
    return this.#connect(id, room, member);
  }

  /** A room's name is 1 to 64 letters, digits, "-" or "_". */
  async join(id: string, name: string, signal?: AbortSignal): Promise<Room> {
    const connection = this.#connect(id, name);
    const room = new Room(connection);
    await connection.opened(signal);
    return room;
  }

  /** Imports files, or archives, as one batch. The report says what was not stored, and why. */
  upload(files: Iterable<File>, options: UploadOptions = {}): Promise<ImportReport> {
    return upload(this.#http, files, options);
  }

  async delete(id: string): Promise<void> {
    await this.#http.request(volumePath(id), { method: "DELETE" });
  }

  /** Undoes `delete`. */
  async restore(id: string): Promise<void> {
    await this.#http.request(`${volumePath(id)}/restore`, { method: "POST" });
  }

  /** Where the `.vxw` file, or an export, can be fetched without the token for a few seconds. */
  async downloadUrl(id: string, as?: { format: ExportFormat; resample?: boolean }): Promise<URL> {
    const ticket = await this.#http.ticket();
    return this.#http.url(`${volumePath(id)}/${as ? "export" : "file"}`, { ...as, ticket });
  }

  /** A token for one volume, and one room if named, and nothing else. */
  createLink(
    volume: string,
    options: { room?: string; host?: boolean; expires_in_s?: number } = {},
  ): Promise<Link> {
    return this.#http.json("api/links", { json: { volume, ...options } });
  }

  async revokeLink(id: string): Promise<void> {
    await this.#http.request(`api/links/${encodeURIComponent(id)}`, { method: "DELETE" });
  }

  /** Closes every volume and room. */
  close(): void {
    for (const connection of this.#connections) connection.close();
    this.#sliceThread.close();
    this.#spareThread?.close();
  }

  #connect(id: string, room?: string, member?: boolean): Connection {
    const connection = new Connection(this.#http, volumePath(id), room, member);
    this.#connections.add(connection);
    connection.onStatus.add(
      (status) => status === "closed" && this.#connections.delete(connection),
    );
    return connection;
  }
}
