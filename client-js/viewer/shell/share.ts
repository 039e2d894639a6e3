// Makes links. One may carry a token for this source alone, but never the user's own.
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
  const { client } = sharing;
  const body = h("div", "group");
  let reach = `Anyone with the link can see this ${client.session.study ? "study" : "series"} and its patient details, and nothing else.`;
  if (sharing.kind !== "volume")
    reach = `Anyone with the link can see this ${sharing.kind}, and nothing else.`;
  if (client.session.role === "guest") fill(body, linkField(sharing, currentRoute().token));
  else offerLinks(sharing, body);
  if (client.may("list") && !client.may("share"))
    reach = "The link works for people who can sign in to this server.";
  dialog("Share", h("p", {}, reach), body);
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
  const create = async (room?: string, host?: boolean): Promise<void> => {
    const expires_in_s = Number(lifetime.value);
    const link = client.may("share") && (await client.createLink(id, { room, host, expires_in_s }));
    if (room && room !== rooms.name) {
      rooms.join(room);
      amendRoute({ room });
    }
    if (link) showLink(sharing, body, link);
    else fill(body, linkField(sharing, undefined, room));
    body.querySelector("button")?.focus();
  };
  const choice = (title: string, detail: string, room?: string, host?: boolean): HTMLElement =>
    h(
      "button",
      { className: "choice", onclick: () => create(room, host).catch(report) },
      h("strong", {}, title),
      h("span", {}, detail),
    );
  fill(
    body,
    choice(
      "Link to this view",
      sharing.kind === "volume"
        ? "Opens with your slices, window and measurements."
        : "Opens as you see it now.",
    ),
    choice(
      "Invite to a room",
      "Others follow your view live, and you see each other’s pointers.",
      rooms.name ?? newRoomName(),
    ),
    client.may("share") &&
      sharing.screen.enterRoom &&
      choice(
        "Invite another host",
        "They can be followed, and play, pause and seek for everyone.",
        rooms.name ?? newRoomName(),
        true,
      ),
    client.may("share") && h("label", "field", h("span", {}, "Expires after"), lifetime),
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
}

function linkField({ kind, id, screen }: Sharing, token?: string, room?: string): HTMLElement {
  const value = urlOf({ token, [kind]: id, room, view: encodeView(screen.view(true)) });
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
