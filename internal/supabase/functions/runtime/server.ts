// Stands in for http/server.ts of Deno's older standard library.

export type Handler = Deno.ServeHandler;

export function serve(handler: Handler, options: { onError?: Deno.ServeOptions["onError"] } = {}): Promise<void> {
  return Deno.serve({ onError: options.onError }, handler).finished;
}
