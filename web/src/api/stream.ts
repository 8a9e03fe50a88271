import type { StreamFrame } from "./client";

const longestWait = 5000;

const reconnects = new Set<() => void>();

export function reconnectStreams() {
  for (const reconnect of reconnects) reconnect();
}

/** Follows /stream until the returned function is called. Each new connection starts with a ready frame. */
export function follow(query: string[][], onFrame: (frame: StreamFrame) => void, onLost?: () => void) {
  let socket: WebSocket;
  let retry: number | undefined;
  let wait = 250;

  function connect() {
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/api/v1/stream?${new URLSearchParams(query)}`);
    socket.onmessage = (event) => {
      wait = 250;
      onFrame(JSON.parse(event.data));
    };
    socket.onclose = () => {
      wait = Math.min(wait * 2, longestWait);
      retry = setTimeout(connect, wait * (0.5 + Math.random() / 2));
      onLost?.();
    };
  }

  function close() {
    clearTimeout(retry);
    socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function reconnect() {
    close();
    connect();
  }

  connect();
  reconnects.add(reconnect);
  return () => {
    reconnects.delete(reconnect);
    close();
  };
}
