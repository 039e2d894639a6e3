// Keeps a screen in step with a room, and shows who is there.
import type { Client, Member, Room } from "../../src/index.ts";
import { fill, h } from "../ui/dom.ts";
import { counted } from "../ui/format.ts";
import { button, dialog, menu, report, type MenuItem } from "../ui/widgets.ts";
import { amendRoute } from "./route.ts";
import type { SourceScreen } from "./source.ts";

const COLORS = ["#ff9d5c", "#c9a2ff", "#5fe0c6", "#ff8fb8", "#d6e36a", "#8fb8ff"];
const SHARE_EVERY_MS = 30;
/** The server allows 100 bytes, and a UTF-16 unit takes up to three. */
const NAME_LENGTH = 32;

const nameOf = ({ name, host, member }: Member): string =>
  name || (host ? "Host" : `Guest ${member}`);

export class RoomBar {
  readonly element = h("div", "row room");
  name?: string;
  readonly #client: Client;
  readonly #source: string;
  readonly #screen: SourceScreen;
  #room?: Room;
  #leaving = new AbortController();
  /** Guests follow whoever is hosting, until they look around for themselves. */
  #followsHost: boolean;
  #unsent: { state?: true; pointer?: unknown } = {};
  #sharedState = "";
  #timer = 0;
  #summary = "";

  constructor(client: Client, source: string, screen: SourceScreen) {
    this.#client = client;
    this.#source = source;
    this.#screen = screen;
    this.#followsHost = client.session.role === "guest" && !client.session.host;
    screen.onView.add((cause) => {
      if (cause === "user" && this.#room?.following) this.#follow(undefined);
      this.#shareSoon({ state: true });
    });
    screen.onPointer.add((pointer) => this.#shareSoon({ pointer: pointer ?? null }));
  }

  join(name: string): void {
    this.leave();
    this.name = name;
    this.#screen.enterRoom?.(name);
    const { signal } = (this.#leaving = new AbortController());
    this.#client.join(this.#source, name, signal).then((room) => {
      this.#room = room;
      room.share({ name: this.#client.session.name?.slice(0, NAME_LENGTH) });
      room.onMembers.add(() => signal.aborted || this.#update(room));
      room.onState.add((state) => room.following && this.#adopt(state));
      this.#shareSoon({ state: true });
      this.#update(room);
    }, report);
  }

  leave(): void {
    this.#leaving.abort();
    this.#room?.close();
    this.#room = this.name = undefined;
    this.#sharedState = this.#summary = "";
    this.#screen.showPointers([]);
    fill(this.element);
  }

  #adopt(state: unknown): void {
    try {
      this.#screen.restore(state);
    } catch (error) {
      report(error);
    }
  }

  #follow(leader: Member | undefined): void {
    this.#followsHost = leader?.host === true;
    this.#room?.share({ following: leader?.member ?? null });
    if (this.#room) this.#update(this.#room);
  }

  #shareSoon(change: { state?: true; pointer?: unknown }): void {
    if (!this.#room) return;
    Object.assign(this.#unsent, change);
    if (this.#timer) return;
    this.#timer = window.setTimeout(() => {
      const { state, ...rest } = this.#unsent;
      [this.#unsent, this.#timer] = [{}, 0];
      if ("pointer" in rest) this.#room?.share(rest);
      // Two members who follow each other would otherwise pass one view back and forth for ever.
      const view = this.#screen.view(true);
      if (!state || JSON.stringify(view) === this.#sharedState) return;
      this.#sharedState = JSON.stringify(view);
      this.#room?.share({ state: view });
    }, SHARE_EVERY_MS);
  }

  #update(room: Room): void {
    if (room.failure) {
      report(room.failure);
      return this.leave();
    }
    const others = [...room.members.values()];
    const host = others.find((member) => member.host);
    if (this.#followsHost && host && !room.following) return this.#follow(host);
    this.#screen.showPointers(
      others.map((member) => ({
        name: nameOf(member),
        color: COLORS[member.member % COLORS.length],
        place: member.pointer,
      })),
    );

    const leader = room.following;
    const label = leader
      ? `Following ${nameOf(leader)}`
      : others.length
        ? `${counted(others.length, "other")} here`
        : "Nobody else yet";
    const offer = !leader && host;
    const summary = `${label}/${offer && offer.member}`;
    if (summary === this.#summary) return;
    this.#summary = summary;
    fill(
      this.element,
      offer && button(`Follow ${nameOf(offer)}`, () => this.#follow(offer), "primary"),
      button(label, (event) => menu(event, this.#menuItems(room)), "live", "people"),
    );
  }

  #menuItems(room: Room): MenuItem[] {
    const leave = (): void => {
      this.leave();
      this.#screen.enterRoom?.();
      amendRoute({ room: undefined });
    };
    return [
      { label: "Look around freely", checked: !room.following, run: () => this.#follow(undefined) },
      ...[...room.members.values()].map((member) => ({
        label: `Follow ${nameOf(member)}`,
        checked: member.member === room.following?.member,
        run: () => this.#follow(member),
      })),
      { label: "Change my name…", run: () => askForName(room) },
      { label: "Leave the room", run: leave },
    ];
  }
}

function askForName(room: Room): void {
  const input = h("input", { maxLength: NAME_LENGTH, ariaLabel: "Your name", autocomplete: "off" });
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    room.share({ name: input.value.trim() });
    element.close();
  };
  const element = dialog(
    "Your name in this room",
    h("form", { className: "row", onsubmit }, input, h("button", "button primary", "Save")),
  );
}
