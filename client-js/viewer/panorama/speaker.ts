// Plays sound in step with the pictures as they arrive here, whatever the link's delay.
import type { SoundPacket } from "../../src/index.ts";

const RATE = 48000;
/** What is handed to the sound card cannot be moved, so only this much is. */
const SCHEDULED_S = 0.25;
/** Sound may be this far from the picture before it jumps; people notice about twice as much. */
const TOLERANCE_S = 0.05;
/** A live input's sound may come after its picture, and is then played late rather than not at all. */
const MOST_SLACK_S = 0.5;
const MOST_WAITING = 200;

export class Speaker {
  static readonly supported = typeof AudioDecoder !== "undefined";
  readonly #context = new AudioContext({ sampleRate: RATE });
  readonly #decoder = new AudioDecoder({
    output: (data) => this.#take(data),
    error: () => this.reset(),
  });
  readonly #live: boolean;
  /** The clock's times of the packets that are in the decoder. */
  readonly #decoding: number[] = [];
  #waiting: { clock_s: number; buffer: AudioBuffer }[] = [];
  readonly #playing = new Set<AudioBufferSourceNode>();
  /** From the clock to the context's time: as the pictures have it, and as the sound is played. */
  #measured_s?: number;
  #offset_s?: number;
  #slack_s = 0;

  /** Browsers allow this only in answer to a click. */
  constructor(live: boolean) {
    this.#live = live;
    this.#decoder.configure({ codec: "opus", sampleRate: RATE, numberOfChannels: 2 });
  }

  hear({ clock_s, bytes }: SoundPacket): void {
    if (this.#decoder.state !== "configured") return;
    this.#decoding.push(clock_s);
    this.#decoder.decode(
      new EncodedAudioChunk({ type: "key", timestamp: clock_s * 1e6, data: bytes }),
    );
  }

  /** A picture of this time shows now. */
  keepStep(clock_s: number): void {
    const sample_s = this.#context.currentTime - (this.#context.outputLatency || 0) - clock_s;
    const known_s = this.#measured_s ?? sample_s;
    this.#measured_s =
      Math.abs(sample_s - known_s) > 1 ? sample_s : known_s + (sample_s - known_s) / 10;
    if (Math.abs(this.#measured_s - (this.#offset_s ?? Infinity)) > TOLERANCE_S) {
      this.#offset_s = this.#measured_s;
      this.#silence();
    }
    this.#schedule();
  }

  /** For when the clock stops or jumps. */
  reset(): void {
    this.#silence();
    this.#waiting = [];
    this.#decoding.fill(-Infinity);
    this.#measured_s = this.#offset_s = undefined;
  }

  close(): void {
    if (this.#decoder.state !== "closed") this.#decoder.close();
    void this.#context.close();
  }

  #take(data: AudioData): void {
    const buffer = this.#context.createBuffer(2, data.numberOfFrames, RATE);
    for (const planeIndex of [0, 1])
      data.copyTo(buffer.getChannelData(planeIndex), { planeIndex, format: "f32-planar" });
    data.close();
    const clock_s = this.#decoding.shift() ?? -Infinity;
    const late_s =
      this.#context.currentTime + buffer.duration - clock_s - (this.#offset_s ?? Infinity);
    if (this.#live && late_s > this.#slack_s && late_s < MOST_SLACK_S)
      this.#slack_s = late_s + TOLERANCE_S;
    this.#waiting = [...this.#waiting.slice(-MOST_WAITING), { clock_s, buffer }];
    this.#schedule();
  }

  #schedule(): void {
    const now_s = this.#context.currentTime;
    if (this.#offset_s === undefined) return;
    for (; this.#waiting.length > 0; this.#waiting.shift()) {
      const { clock_s, buffer } = this.#waiting[0];
      const start_s = Math.round((clock_s + this.#offset_s + this.#slack_s) * RATE) / RATE;
      if (start_s > now_s + SCHEDULED_S) return;
      if (start_s < now_s) continue;
      const source = new AudioBufferSourceNode(this.#context, { buffer });
      source.onended = () => this.#playing.delete(source);
      source.connect(this.#context.destination);
      source.start(start_s);
      this.#playing.add(source);
    }
  }

  #silence(): void {
    for (const source of this.#playing) source.stop();
    this.#playing.clear();
  }
}
