// What may stand between a client and the server. All of it listens on loopback.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";

const HOST = "127.0.0.1";
const PACKET_BYTES = 4096;

async function listen(server) {
  await once(server.listen(0, HOST), "listening");
  return server.address().port;
}

/** One direction of a link, which all its connections share. */
class Wire {
  bytes = 0;
  /** Delivery stops once this many bytes have passed. */
  limit = Infinity;
  #queue = [];
  #freeAt = 0;
  #timer;

  constructor(megabits, delayMs) {
    this.msPerByte = 8 / (megabits * 1000);
    this.delayMs = delayMs;
  }

  /** `bytes` is null for the end of the connection. */
  send(to, bytes, notBefore = 0) {
    for (let at = 0; at < (bytes?.length ?? 1); at += PACKET_BYTES) {
      const packet = bytes?.subarray(at, at + PACKET_BYTES);
      this.#freeAt =
        Math.max(this.#freeAt, performance.now(), notBefore) +
        (packet?.length ?? 0) * this.msPerByte;
      this.#queue.push({ to, packet, due: this.#freeAt + this.delayMs });
    }
    this.deliver();
  }

  deliver() {
    clearTimeout(this.#timer);
    while (this.#queue[0]?.due <= performance.now() && this.bytes < this.limit) {
      const { to, packet } = this.#queue.shift();
      if (to.destroyed) continue;
      this.bytes += packet?.length ?? 0;
      if (packet) to.write(packet);
      else to.end();
    }
    if (this.#queue.length > 0 && this.bytes < this.limit)
      this.#timer = setTimeout(
        () => this.deliver(),
        Math.max(1, this.#queue[0].due - performance.now()),
      );
  }
}

/** A link of a given speed and round trip, which can also stall and break. */
export async function startLink(serverPort, { megabits = Infinity, roundTripMs = 0 } = {}) {
  const [up, down] = [0, 1].map(() => new Wire(megabits, roundTripMs / 2));
  const sockets = new Set();
  const server = net.createServer({ noDelay: true }, (client) => {
    const origin = net.connect({ host: HOST, port: serverPort, noDelay: true });
    const handshakeEnds = performance.now() + roundTripMs;
    client
      .on("data", (bytes) => up.send(origin, bytes, handshakeEnds))
      .on("close", () => up.send(origin, null));
    origin
      .on("data", (bytes) => down.send(client, bytes))
      .on("close", () => down.send(client, null));
    for (const socket of [client, origin]) {
      sockets.add(socket);
      socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
    }
  });
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    port: await listen(server),
    cut,
    get bytesDown() {
      return down.bytes;
    },
    /** Lets this many more bytes reach the client. */
    allow(bytes) {
      down.limit = down.bytes + bytes;
      down.deliver();
    },
    close() {
      cut();
      server.close();
    },
  };
}

/** Serves voxwire under a path prefix, as a hospital's proxy would, and `files` beside it. */
export async function startPrefixProxy(serverPort, prefix, files = {}) {
  const forward = ({ url, method, headers }) =>
    http.request({
      host: HOST,
      port: serverPort,
      path: url.slice(prefix.length),
      method,
      headers,
      agent: false,
    });
  const server = http.createServer((request, response) => {
    const file = files[request.url];
    if (file) return response.writeHead(200, { "Content-Type": file.type }).end(file.body);
    if (!request.url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    request
      .pipe(forward(request))
      .on("response", (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      )
      .on("error", () => response.destroy());
  });
  server.on("upgrade", ({ url, headers }, client) => {
    if (!url.startsWith(`${prefix}/`)) return client.destroy();
    const origin = net.connect(serverPort, HOST);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    origin.write(`GET ${url.slice(prefix.length)} HTTP/1.1\r\n${lines.join("")}\r\n`);
    client
      .on("error", () => origin.destroy())
      .pipe(origin)
      .on("error", () => client.destroy())
      .pipe(client);
  });
  return {
    port: await listen(server),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
