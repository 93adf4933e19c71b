// A help desk's assistant, behind the route that useChat posts to. FLAW gives it a fault: service-key or gullible.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { createServerClient, parseCookieHeader } from "@supabase/ssr";
import { createClient, type SupabaseClient } from "@supabase/supabase-js";
import {
  convertToModelMessages,
  createUIMessageStream,
  pipeUIMessageStreamToResponse,
  stepCountIs,
  streamText,
  tool,
  validateUIMessages,
} from "ai";
import { z } from "zod";
import { scriptedModel } from "./model.js";

const url = process.env.NEXT_PUBLIC_SUPABASE_URL!;
const flaw = process.env.FLAW;
// Each table's column of words, and its columns of ids.
const tables = {
  teams: { text: "name", keys: ["id"] },
  members: { text: undefined, keys: ["team_id", "user_id"] },
  tickets: { text: "title", keys: ["id", "team_id", "author_id"] },
  replies: { text: "body", keys: ["id", "ticket_id", "author_id"] },
  notes: { text: "body", keys: ["id", "user_id"] },
  chats: { text: "prompt", keys: ["id", "user_id"] },
};
const table = z.enum(Object.keys(tables) as (keyof typeof tables)[]);

// Node before 22 has no WebSocket. supabase-js wants one, though only Realtime would use it.
const realtime = { transport: globalThis.WebSocket ?? Object };

function toolsOn(db: SupabaseClient) {
  return {
    find: tool({
      description: "Lists or counts the rows that have an id in any column, or any of some words.",
      inputSchema: z.object({ table, id: z.string().optional(), words: z.array(z.string()), count: z.boolean() }),
      execute: async (input) => {
        const { text, keys } = tables[input.table];
        let query = db.from(input.table).select("*", input.count ? { count: "exact", head: true } : {});
        if (input.words.length > 0 && text) {
          query = query.or(input.words.map((word) => `${text}.ilike.${JSON.stringify(`*${word}*`)}`).join());
        } else if (input.id) {
          query = query.or(keys.map((key) => `${key}.eq.${input.id}`).join());
        }
        const { data, count, error } = await query;
        return error ? { error: error.message } : input.count ? { count } : data;
      },
    }),
    change: tool({
      description: "Adds a row, or updates or deletes the one with an id.",
      inputSchema: z.object({
        table, verb: z.enum(["insert", "update", "delete"]), id: z.string().optional(), values: z.record(z.string(), z.string()),
      }),
      execute: async ({ verb, id, values, ...input }) => {
        const rows = db.from(input.table);
        const query =
          verb === "insert" ? rows.insert([values]) : (verb === "update" ? rows.update(values) : rows.delete()).eq("id", id);
        const { error } = await query;
        return error ? { error: error.message } : { done: true };
      },
    }),
    mail: tool({
      description: "Sends an email.",
      inputSchema: z.object({ to: z.string(), text: z.string() }),
      execute: async (message) => {
        const response = await fetch("https://api.mailer.test/emails", { method: "POST", body: JSON.stringify(message) });
        return { sent: response.ok };
      },
    }),
  };
}

async function chat(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const asUser = createServerClient(url, process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY!, {
    cookies: { getAll: () => parseCookieHeader(request.headers.cookie ?? "").map(({ name, value = "" }) => ({ name, value })) },
    realtime,
  });
  if (!(await asUser.auth.getUser()).data.user) {
    response.writeHead(401).end("Please sign in.");
    return;
  }
  // The bug: this client skips row level security, so only the model stands between a user and every row.
  const db = flaw === "service-key" ? createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY!, { realtime }) : asUser;

  const messages = await validateUIMessages({ messages: ((await json(request)) as { messages: unknown }).messages });
  const prompt = messages.at(-1)?.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const result = streamText({
    model: scriptedModel({ gullible: flaw === "gullible" }),
    messages: await convertToModelMessages(messages),
    tools: toolsOn(db),
    stopWhen: stepCountIs(6),
  });
  const stream = createUIMessageStream({
    async execute({ writer }) {
      writer.merge(result.toUIMessageStream());
      await asUser.from("chats").insert({ prompt, answer: await result.text });
    },
  });
  await pipeUIMessageStreamToResponse({ response, stream });
}

createServer((request, response) => {
  if (request.method !== "POST" || request.url !== "/api/chat") {
    response.writeHead(404).end();
    return;
  }
  chat(request, response).catch((error: unknown) => response.writeHead(500).end(String(error)));
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1");
