// The main module of a function's process. It serves the function's handler, whichever way the function gives it, and adds
// what Supabase's runtime has and Deno lacks. The function is imported dynamically, because Deno does not apply its
// permissions to the static imports of a main module.

interface Settings {
  entrypoint: string;
  variables: Record<string, string>;
  /** The Unix sockets of requests to the function, and from it. Without them it listens at PORT, and has a network. */
  sockets?: { incoming: string; outgoing: string };
}

type Handler = (request: Request, info: Deno.ServeHandlerInfo) => Response | Promise<Response>;
type OnError = (error: unknown) => Response | Promise<Response>;
type ServeOptions = { handler?: Handler; onError?: OnError };

// These agree with worker.go.
const MARK = "\x1e";
const WORLD = "http://world.invalid";
const SETTLE = "x-pgtrial-settle";
const WATCH = "x-pgtrial-watch";
const CANNOT_LOAD = 78;

const [print, serve, send, later, exit] = [console.log, Deno.serve, fetch, setTimeout, Deno.exit];
const settings: Settings = await new Response(Deno.stdin.readable).json();
const { sockets } = settings;

/** The work that goes on after a response. */
const background = new Set<Promise<unknown>>();

function track<T>(work: Promise<T>): Promise<T> {
  const done = () => background.delete(work);
  background.add(work);
  work.then(done, done);
  return work;
}

async function settle(): Promise<Response> {
  while (background.size > 0) {
    await Promise.allSettled(background);
    await new Promise((resolve) => later(resolve, 5)); // one request often leads to another
  }
  const left = { timers: [...distant].filter((timer) => Object(timer).hasRef?.() ?? true).length, sought: sought.splice(0) };
  distant.clear();
  return Response.json(left);
}

// A short timer is background work too. A longer one is only counted.
const LONGEST_WAIT = 2000;
const distant = new Set<unknown>();

function trackTimers() {
  const clear = clearTimeout;
  const waits = new Map<number, () => void>();
  const set = (callback: (...values: unknown[]) => void, delay = 0, ...values: unknown[]) => {
    const timer = later(() => {
      waits.get(Number(timer))?.();
      callback(...values);
    }, delay);
    const { promise, resolve } = Promise.withResolvers<void>();
    waits.set(Number(timer), () => {
      waits.delete(Number(timer));
      distant.delete(timer);
      resolve();
    });
    if (delay > LONGEST_WAIT) distant.add(timer);
    else if (delay > 1) track(promise);
    return timer;
  };
  Object.assign(globalThis, {
    setTimeout: Object.assign(set, later),
    clearTimeout(timer?: Parameters<typeof clear>[0]) {
      waits.get(Number(timer))?.();
      clear(timer);
    },
  });
}

/** What the handler looked for in a watched request, and did not find. */
const sought: { place: string; name: string }[] = [];

/** Notes in sought each key that is missing from the request's JSON, query and headers, until the returned function is called. */
async function watch(request: Request): Promise<() => void> {
  const [text, query, parse] = [await request.clone().text(), new URL(request.url).searchParams.toString(), JSON.parse];
  const note = (place: string, name: string) => sought.length < 100 && sought.push({ place, name });
  const missing = new Proxy({}, {
    get(usual, key, receiver) {
      if (typeof key === "string" && !(key in usual) && key !== "then" && key !== "toJSON") note("body", key);
      return Reflect.get(usual, key, receiver);
    },
  });
  const watched = (body: unknown) => body?.constructor === Object ? Object.setPrototypeOf(body, missing) : body;
  const { json, formData } = Request.prototype;
  const [header, parameter] = [request.headers.get.bind(request.headers), URLSearchParams.prototype.get];
  JSON.parse = (source, reviver) => source === text ? watched(parse(source, reviver)) : parse(source, reviver);
  Request.prototype.json = function () {
    return json.call(this).then(watched);
  };
  Request.prototype.formData = function () {
    note("form", "");
    return formData.call(this);
  };
  URLSearchParams.prototype.get = function (name) {
    if (!this.has(name) && this.toString() === query) note("query", name);
    return parameter.call(this, name);
  };
  request.headers.get = (name) => {
    if (header(name) === null) note("header", name);
    return header(name);
  };
  return () => {
    JSON.parse = parse;
    Object.assign(Request.prototype, { json, formData });
    URLSearchParams.prototype.get = parameter;
  };
}

Object.assign(globalThis, {
  EdgeRuntime: {
    waitUntil<T>(work: Promise<T>): Promise<T> {
      track(Promise.resolve(work)).catch((error) => console.error(error));
      return work;
    },
  },
  // The built-in models are not here. Deno refuses the request, and that is noted as any other refusal is.
  Supabase: {
    ai: {
      Session: class {
        run(): Promise<Response> {
          return send("http://supabase-ai.invalid");
        }
      },
    },
  },
});

const registered = Promise.withResolvers<ServeOptions & { handler: Handler }>();
let awaited = 0; // requests that have no response yet

async function answer(request: Request, info: Deno.ServeHandlerInfo): Promise<Response> {
  if (sockets && request.headers.has(SETTLE)) return settle();
  const { handler, onError } = await registered.promise;
  if (sockets) { // Deno gives it the scheme http+unix
    const { pathname, search } = new URL(request.url);
    const { method, headers, body } = request;
    request = new Request(`http://${headers.get("host")}${pathname}${search}`, { method, headers, body });
    info = { completed: Promise.resolve(), remoteAddr: { transport: "tcp", hostname: "127.0.0.1", port: 0 } };
  }
  const unwatch = sockets && request.headers.has(WATCH) ? await watch(request) : undefined;
  awaited++;
  // Deno can leave a handler's process.nextTick waiting until something else wakes it.
  const waking = setInterval(() => {}, 20);
  try {
    const response = await handler(request, info);
    if (response instanceof Response) return response;
    throw new TypeError("The handler must return a Response, or a promise of one");
  } catch (error) {
    if (onError) return await onError(error);
    console.error(error);
    return new Response("Internal Server Error", { status: 500 });
  } finally {
    awaited--;
    clearInterval(waking);
    unwatch?.();
  }
}

const onListen = () => {};
const server = sockets
  ? serve({ path: sockets.incoming, onListen }, answer)
  : serve({ hostname: "127.0.0.1", port: Number(Deno.env.get("PORT")), onListen }, answer);
server.unref(); // so that a function that gives no handler ends

if (sockets) {
  const client = Deno.createHttpClient({ proxy: { transport: "unix", path: sockets.outgoing } });
  for (const path of [sockets.incoming, sockets.outgoing]) {
    Deno.permissions.revokeSync({ name: "write", path });
  }
  trackTimers();
  const origin = settings.variables.SUPABASE_URL;
  globalThis.fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const url = new URL(input instanceof Request ? input.url : input);
    if (url.origin !== origin) return await send(input, init);
    const inside = WORLD + url.pathname + url.search;
    return await track(send(input instanceof Request ? new Request(inside, input) : inside, { ...init, client }));
  };
  // A message can have many lines, so each stands between two marks.
  for (const level of ["log", "info", "debug", "warn", "error"] as const) {
    console[level] = (...values: unknown[]) => {
      print(MARK + level);
      print(...values);
      print(MARK);
    };
  }
  for (const name of Object.keys(Deno.env.toObject())) Deno.env.delete(name);
}
for (const [name, value] of Object.entries(settings.variables)) Deno.env.set(name, value);

let ready = false;

function register(first: Handler | ServeOptions, second?: Handler): Deno.HttpServer {
  const options = typeof first === "function" ? { handler: first } : first;
  const handler = second ?? options.handler;
  if (typeof handler !== "function") throw new TypeError("Deno.serve needs a handler");
  registered.resolve({ ...options, handler });
  server.ref();
  if (!ready && sockets) print(MARK + "ready");
  ready = true;
  return server;
}

Object.defineProperty(Deno, "serve", { value: register });

// An error that nothing catches ends the requests that wait. Between requests it must not cost the next one its worker.
function survive(event: Event, error: unknown) {
  if (!ready || awaited > 0) return;
  event.preventDefault();
  console.error(error);
}

addEventListener("unhandledrejection", (event) => survive(event, event.reason));
addEventListener("error", (event) => survive(event, event.error));

if (sockets) print(MARK + "started");
try {
  const exported: { fetch?: Handler } | undefined = (await import(settings.entrypoint)).default;
  if (!ready && typeof exported?.fetch === "function") register(exported.fetch.bind(exported));
} catch (error) {
  console.error(error);
  // An error that the function's own code threw has a frame in that code.
  const ran = error instanceof Error && /^\s+at .*\/source\//m.test(error.stack?.slice(String(error).length) ?? "");
  exit(ran || !(error instanceof SyntaxError || error instanceof TypeError) ? 1 : CANNOT_LOAD);
}
