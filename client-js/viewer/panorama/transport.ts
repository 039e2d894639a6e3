// The bar under the picture: play, time, sound, the motion sensor and full screen.
import type { Panorama } from "../../src/index.ts";
import { h, setAttribute, setText } from "../ui/dom.ts";
import { iconButton, report } from "../ui/widgets.ts";
import { Speaker } from "./speaker.ts";
import type { Steering } from "./steering.ts";

const SEEK_EVERY_MS = 150;

function minutes(time_s: number): string {
  const whole = Math.floor(time_s + 1e-3);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export class Transport {
  readonly element: HTMLElement;
  #panorama: Panorama;
  #speaker?: Speaker;
  readonly #steering: Steering;
  readonly #play = iconButton("play", "Play", () => this.togglePlaying(), "Space");
  readonly #pause = iconButton("pause", "Pause", () => this.togglePlaying(), "Space");
  readonly #sound = iconButton("sound", "Sound", () => this.#toggleSound());
  readonly #sensor = iconButton("phone", "Look by moving the device", () =>
    this.#toggleSensor().catch(report),
  );
  readonly #position = h("input", { type: "range", ariaLabel: "Time", step: "any" });
  readonly #time = h("span", "time");
  #scrubbing = false;
  #seekTimer = 0;

  constructor(panorama: Panorama, steering: Steering, screen: HTMLElement) {
    this.#panorama = panorama;
    this.#steering = steering;
    const { duration_s, sound, live } = panorama.entry;
    const fullScreen = (): unknown =>
      (document.fullscreenElement ? document.exitFullscreen() : screen.requestFullscreen()).catch(
        report,
      );
    this.element = h(
      "div",
      "transport",
      ...(duration_s ? [this.#play, this.#pause, this.#position, this.#time] : []),
      live && h("span", "on-air", "Live"),
      sound && this.#sound,
      "DeviceOrientationEvent" in window && navigator.maxTouchPoints > 0 && this.#sensor,
      document.fullscreenEnabled && iconButton("expand", "Full screen", fullScreen),
    );
    this.#position.max = String(duration_s ?? 0);
    this.#position.oninput = () => {
      this.#scrubbing = true;
      this.#seekTimer ||= window.setTimeout(() => this.#seek(), SEEK_EVERY_MS);
    };
    this.#position.onchange = () => {
      this.#seek();
      this.#scrubbing = false;
    };
    this.attach(panorama);
  }

  /** The panorama is opened anew for each room. */
  attach(panorama: Panorama): void {
    this.#panorama = panorama;
    panorama.onSound.add((packet) => this.#speaker?.hear(packet));
    panorama.onPicture.add(({ clock_s }) => {
      if (panorama.clock?.playing) this.#speaker?.keepStep(clock_s);
      this.#update();
    });
    panorama.onClock.add(() => {
      this.#speaker?.reset();
      this.#update();
    });
    if (this.#speaker) panorama.listen(true);
    this.#update();
  }

  togglePlaying(): void {
    if (this.#panorama.hosts) this.#panorama.setClock({ playing: !this.#panorama.clock?.playing });
  }

  close(): void {
    clearTimeout(this.#seekTimer);
    this.#speaker?.close();
  }

  #seek(): void {
    clearTimeout(this.#seekTimer);
    this.#seekTimer = 0;
    this.#panorama.setClock({ time_s: this.#position.valueAsNumber });
  }

  #toggleSound(): void {
    if (!Speaker.supported)
      return report(
        new Error(
          "this browser cannot decode the sound: that needs WebCodecs, and HTTPS or localhost",
        ),
      );
    this.#speaker?.close();
    this.#speaker = this.#speaker ? undefined : new Speaker(this.#panorama.entry.live === true);
    this.#panorama.listen(this.#speaker !== undefined);
    this.#update();
  }

  async #toggleSensor(): Promise<void> {
    if (this.#steering.followsDevice) {
      this.#steering.stopFollowingDevice();
      this.#steering.set({ roll_deg: 0 });
    } else {
      await this.#steering.followDevice();
    }
    this.#update();
  }

  #update(): void {
    const { clock, hosts, time_s, entry } = this.#panorama;
    const playing = clock?.playing ?? true;
    this.#play.hidden = playing;
    this.#pause.hidden = !playing;
    for (const control of [this.#play, this.#pause, this.#position]) control.disabled = !hosts;
    setAttribute(this.#position, "title", hosts ? undefined : "The host plays, pauses and seeks");
    if (!this.#scrubbing) this.#position.valueAsNumber = time_s;
    setText(
      this.#time,
      `${minutes(this.#position.valueAsNumber)} / ${minutes(entry.duration_s ?? 0)}`,
    );
    setAttribute(this.#sound, "aria-pressed", this.#speaker !== undefined);
    setAttribute(this.#sensor, "aria-pressed", this.#steering.followsDevice);
  }
}
