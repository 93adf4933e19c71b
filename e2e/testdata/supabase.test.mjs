// Drives the project in ./todos through @supabase/supabase-js. The values of
// "pgtrial up" are in the environment.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient } from "@supabase/supabase-js";

const env = process.env;
// Node 20 has no WebSocket, which the client wants even if Realtime is never used.
const client = (key) =>
  createClient(env.API_URL, key, { auth: { persistSession: false, autoRefreshToken: false }, realtime: { transport: class {} } });
const ok = ({ data, error }) => {
  assert.equal(error, null);
  return data;
};

for (const [kind, publicKey, secretKey] of [
  ["legacy", env.ANON_KEY, env.SERVICE_ROLE_KEY],
  ["opaque", env.PUBLISHABLE_KEY, env.SECRET_KEY],
]) {
  const admin = client(secretKey);
  const signUp = async (name) => {
    const c = client(publicKey);
    const credentials = { email: `${name}.${kind}@example.test`, password: "long enough" };
    const { user, session } = ok(await c.auth.signUp({ ...credentials, options: { data: { name } } }));
    return { c, user, session, credentials };
  };

  test(`${kind} keys: sign-up fires the trigger, and sign-in checks the password`, async () => {
    const { c, user, credentials } = await signUp("first");
    assert.deepEqual(ok(await c.from("profiles").select("id, name")), [{ id: user.id, name: "first" }]);
    const again = client(publicKey).auth;
    assert.equal((await again.signUp(credentials)).error.code, "user_already_exists");
    assert.equal((await again.signUp({ email: "weak@example.test", password: "a" })).error.code, "weak_password");
    assert.equal((await again.signInWithPassword({ ...credentials, password: "wrong" })).error.code, "invalid_credentials");
    ok(await again.signInWithPassword(credentials));
    assert.equal(ok(await again.getUser()).user.id, user.id);
    assert.equal(ok(await again.updateUser({ data: { theme: "dark" } })).user.user_metadata.theme, "dark");
    assert.equal(ok(await again.getClaims()).claims.sub, user.id);
  });

  test(`${kind} keys: row level security keeps users apart`, async () => {
    const [owner, other, visitor] = [await signUp("owner"), await signUp("other"), client(publicKey)];
    const todo = ok(await owner.c.from("todos").insert({ title: "mine" }).select("id, title, profiles(name)").single());
    assert.deepEqual(todo, { id: todo.id, title: "mine", profiles: { name: "owner" } });
    assert.equal(ok(await owner.c.rpc("count_todos", { finished: false })), 1);

    assert.deepEqual(ok(await other.c.from("todos").select()), []);
    assert.deepEqual(ok(await visitor.from("todos").select()), []);
    assert.equal((await other.c.from("todos").select().eq("id", todo.id).single()).error.code, "PGRST116");
    assert.equal((await other.c.from("todos").update({ done: true }).eq("id", todo.id)).status, 204);
    assert.equal((await other.c.from("todos").delete({ count: "exact" }).eq("id", todo.id)).count, 0);
    const forged = { title: "forged", owner: owner.user.id };
    for (const [c, status] of [[other.c, 403], [visitor, 401]]) {
      const refused = await c.from("todos").insert(forged);
      assert.deepEqual([refused.status, refused.error.code], [status, "42501"]);
    }
    assert.equal((await owner.c.from("todos").delete()).error.code, "21000");
    assert.deepEqual(ok(await admin.from("todos").select("title, done").eq("owner", owner.user.id)), [{ title: "mine", done: false }]);
  });

  test(`${kind} keys: a refresh rotates the token and runs the hook, until sign-out`, async () => {
    const { c, user, session } = await signUp("refresher");
    ok(await admin.from("profiles").update({ plan: "pro" }).eq("id", user.id));
    assert.deepEqual(ok(await c.from("reports").select()), []);
    const fresh = ok(await c.auth.refreshSession()).session;
    assert.notEqual(fresh.refresh_token, session.refresh_token);
    assert.deepEqual(ok(await c.from("reports").select()), [{ title: "For paying users" }]);

    assert.equal((await c.auth.signOut()).error, null);
    assert.equal((await c.auth.refreshSession(fresh)).error.code, "refresh_token_not_found");
    assert.deepEqual(ok(await c.from("reports").select()), []);
  });

  test(`${kind} keys: anonymous users, and the admin's routes`, async () => {
    const guest = client(publicKey);
    assert.equal(ok(await guest.auth.signInAnonymously()).user.is_anonymous, true);
    ok(await guest.from("todos").insert({ title: "a guest's" }));
    assert.equal((await guest.auth.admin.listUsers()).error.code, "not_admin");

    const credentials = { email: `made.${kind}@example.test`, password: "long enough" };
    const { user } = ok(await admin.auth.admin.createUser({ ...credentials, email_confirm: true }));
    const page = ok(await admin.auth.admin.listUsers({ page: 1, perPage: 1 }));
    assert.deepEqual([page.users[0].id, page.nextPage], [user.id, 2]);
    ok(await admin.auth.admin.updateUserById(user.id, { ban_duration: "1h" }));
    assert.equal((await guest.auth.signInWithPassword(credentials)).error.code, "user_banned");
    ok(await admin.auth.admin.deleteUser(user.id));
    assert.deepEqual(ok(await admin.from("profiles").select().eq("id", user.id)), []);
  });

  test(`${kind} keys: each user has a folder of files`, async () => {
    const [ann, ben] = [await signUp("uploader"), await signUp("snooper")];
    const [hers, his] = [ann.c.storage.from("attachments"), ben.c.storage.from("attachments")];
    const at = (name) => `${ann.user.id}/${name}`;
    const bytes = new Uint8Array([0, 255, 10, 13]);
    ok(await hers.upload(at("a b.png"), new Blob([bytes], { type: "image/png" }), { metadata: { by: "ann" } }));
    ok(await hers.upload(at("b.txt"), "first"));
    assert.equal((await hers.upload(at("b.txt"), "second")).error.statusCode, "409");
    ok(await hers.upload(at("b.txt"), "second", { upsert: true }));
    ok(await hers.copy(at("b.txt"), at("c.txt")));
    ok(await hers.move(at("c.txt"), at("old/c.txt")));
    const { token } = ok(await hers.createSignedUploadUrl(at("d.txt")));
    ok(await his.uploadToSignedUrl(at("d.txt"), token, "by a link"));

    assert.deepEqual(new Uint8Array(await ok(await hers.download(at("a b.png"))).arrayBuffer()), bytes);
    assert.deepEqual(ok(await hers.info(at("a b.png"))).metadata, { by: "ann" });
    assert.deepEqual(ok(await hers.list(ann.user.id)).map((f) => f.name), ["a b.png", "b.txt", "d.txt", "old"]);
    assert.equal(await (await fetch(ok(await hers.createSignedUrl(at("old/c.txt"), 60)).signedUrl)).text(), "second");

    assert.match((await his.upload(at("e.txt"), "x")).error.message, /row-level security/);
    assert.notEqual((await his.download(at("b.txt"))).error, null);
    assert.deepEqual([ok(await his.list(ann.user.id)), ok(await his.remove([at("b.txt")]))], [[], []]);
    const { publicUrl } = hers.getPublicUrl(at("b.txt")).data;
    assert.equal((await fetch(publicUrl)).status, 400);
    ok(await admin.storage.updateBucket("attachments", { public: true }));
    assert.equal(await (await fetch(publicUrl)).text(), "second");
    ok(await admin.storage.updateBucket("attachments", { public: false }));
    assert.equal(ok(await hers.remove([at("b.txt")])).length, 1);
    assert.equal((await hers.exists(at("b.txt"))).data, false);
  });
}

test("a part of Storage that is left out says so", async () => {
  assert.match((await client(env.SECRET_KEY).storage.vectors.listBuckets()).error.message, /does not serve vector buckets/);
});
