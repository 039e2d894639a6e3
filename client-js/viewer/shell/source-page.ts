// The frame around any source: its header, its place in the URL, sharing, and its room.
import type { Client } from "../../src/index.ts";
import { h } from "../ui/dom.ts";
import { icon } from "../ui/icons.ts";
import { button } from "../ui/widgets.ts";
import { RoomBar } from "./room-bar.ts";
import { amendRoute, currentRoute, decodeView, encodeView, linkTo } from "./route.ts";
import { showShareDialog } from "./share.ts";
import type { OpenSource, Page } from "./source.ts";

/** Browsers limit how often a page may rewrite its URL. */
const URL_DELAY_MS = 400;

export async function openSourcePage(
  client: Client,
  kind: string,
  id: string,
  openSource: OpenSource,
  signal: AbortSignal,
): Promise<Page> {
  const route = currentRoute();
  const open = (other: string): void => location.assign(linkTo({ [kind]: other }));
  const view = route.view === undefined ? undefined : decodeView(route.view);
  const room = route.room ?? client.session.room;
  const screen = await openSource({ client, id, view, room, signal, open });

  let urlTimer = 0;
  screen.onView.add(() => {
    clearTimeout(urlTimer);
    urlTimer = window.setTimeout(
      () => amendRoute({ view: encodeView(screen.view(false)) }),
      URL_DELAY_MS,
    );
  });

  const rooms = new RoomBar(client, id, screen);
  if (room) rooms.join(room);

  const home = client.may("list")
    ? h(
        "a",
        { className: "button quiet", href: linkTo({}), ariaLabel: "Studies" },
        icon("back"),
        h("span", {}, "Studies"),
      )
    : h("div", "brand", icon("logo"));
  const share = button(
    "Share",
    () => showShareDialog({ client, kind, id, screen, rooms }),
    "",
    "share",
  );
  return {
    element: h(
      "div",
      "page",
      h("header", "bar", home, screen.heading, rooms.element, share),
      screen.element,
    ),
    close() {
      clearTimeout(urlTimer);
      rooms.leave();
      screen.close();
    },
  };
}
