// Calls the functions of functions.txtar through @supabase/supabase-js. The values of "pgtrial up" are in the environment.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient, FunctionsHttpError } from "@supabase/supabase-js";

const env = process.env;
// Node 20 has no WebSocket, which the client wants even if Realtime is never used.
const client = (key) =>
  createClient(env.API_URL, key, { auth: { persistSession: false, autoRefreshToken: false }, realtime: { transport: class {} } });

test("a signed-in user gets their own rows, and a visitor is refused", async () => {
  const ann = client(env.PUBLISHABLE_KEY);
  const { data: { user } } = await ann.auth.signUp({ email: "ann@example.com", password: "a long password" });
  await ann.from("notes").insert({ user_id: user.id, body: "mine" }).throwOnError();
  const request = { body: { userId: user.id } };
  const { data, error } = await ann.functions.invoke("mended", request);
  assert.equal(error, null);
  assert.deepEqual(data.notes.map((note) => note.body), ["mine"]);

  const refused = (await client(env.ANON_KEY).functions.invoke("mended", request)).error;
  assert.ok(refused instanceof FunctionsHttpError);
  assert.equal(refused.context.status, 403);
});

test("events come as a stream", async () => {
  const { data } = await client(env.PUBLISHABLE_KEY).functions.invoke("events", { method: "GET" });
  assert.equal(await data.text(), "data: 1\n\ndata: 2\n\n");
});

test("a function that is not there is an error", async () => {
  const { error } = await client(env.ANON_KEY).functions.invoke("absent");
  assert.equal((await error.context.json()).code, "NOT_FOUND");
});
