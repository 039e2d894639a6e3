// The screen of a panorama: the picture, the map and the transport, tied to the server and a room.
import { isCancelled, Listeners, Panorama, type Gaze } from "../../src/index.ts";
import * as read from "../shell/checked.ts";
import type { OpenSource, Pointer, SourceContext, SourceScreen } from "../shell/source.ts";
import { fill, h } from "../ui/dom.ts";
import { sentence } from "../ui/format.ts";
import { notice, report } from "../ui/widgets.ts";
import { SphereMap } from "./map.ts";
import { Stage } from "./stage.ts";
import { FOV_DEG, Steering } from "./steering.ts";
import { Transport } from "./transport.ts";

const REST_MS = 200;
const RETRY_MS = 5000;
const POINTER_MS = 100;
/** Everyone hears from everyone, so in a large room each speaks less often. */
const ROOM_MESSAGES_PER_MS = 10;

const readView = read.object<Gaze & { time_s?: number }>({
  yaw_deg: read.number(-360, 360),
  pitch_deg: read.number(-90, 90),
  roll_deg: read.number(-360, 360),
  fov_deg: read.number(FOV_DEG.least, FOV_DEG.most),
  time_s: read.optional(read.number(0, 1e9)),
});

export const openPanorama: OpenSource = async (context) =>
  new PanoramaScreen(
    context,
    await Panorama.open(context.client, context.id, context.room, context.signal),
  );

class PanoramaScreen implements SourceScreen {
  readonly element = h("div", "panorama");
  readonly heading: HTMLElement;
  readonly onView = new Listeners<"user" | "restored">();
  readonly onPointer = new Listeners<unknown>();
  readonly #context: SourceContext;
  readonly #steering = new Steering();
  readonly #stage = new Stage(this.#steering.gaze);
  readonly #map = new SphereMap((angles) => this.#steering.set(angles));
  readonly #message = h("div", "message", notice("busy", "Waiting for the first picture…"));
  readonly #transport: Transport;
  readonly #sizes = new ResizeObserver(() => this.#ask(false));
  readonly #closing = new AbortController();
  #panorama: Panorama;
  #room?: string;
  #others = 0;
  #askTimer = 0;
  #pointerTimer = 0;

  constructor(context: SourceContext, panorama: Panorama) {
    const { name, summary } = panorama.entry;
    this.#context = context;
    this.#panorama = panorama;
    this.#room = context.room;
    this.#transport = new Transport(panorama, this.#steering, this.element);
    this.heading = h("div", "heading", h("h1", {}, name), h("p", {}, summary));
    this.element.append(
      this.#stage.element,
      this.#message,
      this.#map.element,
      this.#transport.element,
    );
    this.#listenTo(panorama);
    this.#steering.listenOn(this.#stage.element);
    this.#steering.onChange.add((cause) => {
      this.#ask(true);
      this.#tellRoom();
      this.onView.emit(cause);
    });
    this.#stage.element.onkeyup = ({ key }) => key === " " && this.#transport.togglePlaying();
    this.#sizes.observe(this.#stage.element);
    document.addEventListener("visibilitychange", () => this.#ask(false), this.#closing);
    try {
      if (context.view !== undefined) this.restore(context.view);
    } catch (error) {
      report(error);
    }
  }

  view(): unknown {
    const { clock, time_s } = this.#panorama;
    return { ...this.#steering.gaze, time_s: clock?.playing === false ? time_s : undefined };
  }

  /** A room's time is its clock's, whatever a link says. */
  restore(view: unknown): void {
    const { time_s, ...gaze } = readView(view);
    this.#steering.set(gaze, "restored");
    if (time_s !== undefined && !this.#room && this.#panorama.hosts)
      this.#panorama.setClock({ playing: false, time_s });
  }

  showPointers(pointers: Pointer[]): void {
    if (pointers.length > this.#others) this.#tellRoom();
    this.#others = pointers.length;
    this.#map.showOthers(pointers);
  }

  enterRoom(room?: string): void {
    if (room === this.#room || this.#panorama.entry.still) return;
    this.#room = room;
    this.#reopen(room).catch(report);
  }

  close(): void {
    this.#closing.abort();
    clearTimeout(this.#askTimer);
    clearTimeout(this.#pointerTimer);
    this.#sizes.disconnect();
    this.#steering.stopFollowingDevice();
    this.#transport.close();
    this.#panorama.close();
  }

  /** Whoever starts a room, or leaves one, takes their place in the video along. */
  async #reopen(room?: string): Promise<void> {
    const { client, id } = this.#context;
    const next = await Panorama.open(client, id, room, this.#closing.signal);
    if (room !== this.#room) return next.close();
    const { clock, time_s } = this.#panorama;
    this.#panorama.close();
    this.#panorama = next;
    if (next.hosts) next.setClock({ playing: clock?.playing, time_s });
    this.#listenTo(next);
    this.#transport.attach(next);
    this.#ask(false);
  }

  #listenTo(panorama: Panorama): void {
    const warn = (title: string, reason: unknown): void =>
      fill(this.#message, notice("warning", title, sentence(reason)));
    panorama.onPicture.add((picture) => {
      if (this.#message.firstChild && !panorama.clock?.problem) fill(this.#message);
      void this.#stage.show(picture);
      if (panorama.clock?.playing === false) this.onView.emit("restored");
    });
    panorama.onClock.add(({ problem }) => {
      if (problem) warn("No picture", new Error(problem));
      this.onView.emit("restored");
    });
    panorama.onError.add((error) => {
      warn(error.code === "limit" ? "No room" : "No picture", error);
      clearTimeout(this.#askTimer);
      this.#askTimer = window.setTimeout(() => this.#ask(false), RETRY_MS);
    });
    panorama.onStatus.add((status) => {
      if (status === "reconnecting") fill(this.#message, notice("busy", "Reconnecting…"));
      if (status === "open") this.#ask(false);
      if (panorama.failure && !isCancelled(panorama.failure))
        warn("This has closed", panorama.failure);
    });
  }

  #ask(moving: boolean): void {
    const { gaze } = this.#steering;
    const size = this.#stage.pictureSize;
    clearTimeout(this.#askTimer);
    this.#stage.turnTo(gaze);
    if (!size) return;
    this.#map.showGaze(gaze, size[1] / size[0]);
    // A hidden tab keeps its seat and its sound, for next to nothing.
    if (document.hidden) size.fill(16);
    this.#panorama.show(
      { ...gaze, size, filter: this.#panorama.entry.still ? "bicubic" : "bilinear" },
      moving,
    );
    if (moving && !this.#panorama.entry.still)
      this.#askTimer = window.setTimeout(() => this.#ask(false), REST_MS);
  }

  #tellRoom(): void {
    this.#pointerTimer ||= window.setTimeout(
      () => {
        const { yaw_deg, pitch_deg } = this.#steering.gaze;
        this.#pointerTimer = 0;
        this.onPointer.emit([Math.round(yaw_deg), Math.round(pitch_deg)]);
      },
      Math.max(POINTER_MS, this.#others ** 2 / ROOM_MESSAGES_PER_MS),
    );
  }
}
