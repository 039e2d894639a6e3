// Makes links. Each carries a token for this source alone, never the administrator's.
import type { Client, Link } from "../../src/index.ts";
import { fill, h } from "../ui/dom.ts";
import { button, dialog, report, toast } from "../ui/widgets.ts";
import type { RoomBar } from "./room-bar.ts";
import { amendRoute, currentRoute, encodeView, urlOf } from "./route.ts";
import type { SourceScreen } from "./source.ts";

const LIFETIMES_S = { "1 hour": 3600, "1 day": 86400, "7 days": 7 * 86400, "30 days": 30 * 86400 };

interface Sharing {
  client: Client;
  kind: string;
  id: string;
  screen: SourceScreen;
  rooms: RoomBar;
}

export function showShareDialog(sharing: Sharing): void {
  const body = h("div", "group");
  const warning =
    "Anyone with the link can see this series and its patient details, and nothing else.";
  if (sharing.client.session.role === "guest") fill(body, linkField(sharing, currentRoute().token));
  else offerLinks(sharing, body);
  dialog("Share", h("p", {}, warning), body);
}

function offerLinks(sharing: Sharing, body: HTMLElement): void {
  const { client, id, rooms } = sharing;
  const lifetime = h(
    "select",
    { ariaLabel: "Expires after" },
    ...Object.entries(LIFETIMES_S).map(([name, seconds]) =>
      h("option", { value: String(seconds), selected: name === "1 day" }, name),
    ),
  );
  const create = async (room?: string): Promise<void> => {
    const link = await client.createLink(id, { room, expires_in_s: Number(lifetime.value) });
    if (room && room !== rooms.name) {
      rooms.join(room);
      amendRoute({ room });
    }
    showLink(sharing, body, link);
  };
  const choice = (title: string, detail: string, room?: string): HTMLElement =>
    h(
      "button",
      { className: "choice", onclick: () => create(room).catch(report) },
      h("strong", {}, title),
      h("span", {}, detail),
    );
  fill(
    body,
    choice("Link to this view", "Opens with your slices, window and measurements."),
    choice(
      "Invite to a room",
      "Others follow your view live, and you see each other’s pointers.",
      rooms.name ?? newRoomName(),
    ),
    h("label", "field", h("span", {}, "Expires after"), lifetime),
  );
}

function showLink(sharing: Sharing, body: HTMLElement, link: Link): void {
  const revoke = async (): Promise<void> => {
    await sharing.client.revokeLink(link.id);
    toast("The link no longer works.");
    offerLinks(sharing, body);
  };
  const until = new Date(link.expires * 1000).toLocaleString("en-GB", {
    dateStyle: "medium",
    timeStyle: "short",
  });
  fill(
    body,
    linkField(sharing, link.token),
    h(
      "div",
      "row spread",
      h("p", {}, `Works until ${until}.`),
      button("Revoke", () => revoke().catch(report), "quiet"),
    ),
  );
  body.querySelector("button")?.focus();
}

function linkField({ kind, id, screen }: Sharing, token?: string): HTMLElement {
  const value = urlOf({ token, [kind]: id, view: encodeView(screen.view(true)) });
  const input = h("input", { value, readOnly: true, ariaLabel: "Link" });
  const copy = (): void => {
    input.select();
    // navigator.clipboard is missing on plain HTTP and refused in frames.
    toast(document.execCommand("copy") ? "Link copied." : "Press Ctrl+C to copy the link.");
  };
  return h("div", "row", input, button("Copy", copy, "primary"));
}

function newRoomName(): string {
  return [...crypto.getRandomValues(new Uint32Array(2))].map((word) => word.toString(36)).join("");
}
