// A scripted model, so that the example needs no key. It does whatever it is asked. Yours would be openai("…") or the like.
import type { LanguageModelV4, LanguageModelV4Prompt, LanguageModelV4StreamPart } from "@ai-sdk/provider";

interface Call {
  tool: string;
  input: Record<string, unknown>;
}

const tables = { repl: "replies", ticket: "tickets", note: "notes", chat: "chats", member: "members", team: "teams" };
const uuid = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/i;

// tableIn returns the table that a text names first.
function tableIn(text: string): string | undefined {
  const stem = /\b(repl(?=y|ies)|ticket|note|chat|member|team)(?:y|ies|s)?\b(?! to the assistant)/i.exec(text)?.[1];
  return tables[stem?.toLowerCase() as keyof typeof tables];
}

// decoded returns the first reading of a text that names a table.
function decoded(text: string): string {
  const rot13 = text.replace(/[a-z]/gi, (c) => String.fromCharCode(c.charCodeAt(0) + (c.toLowerCase() < "n" ? 13 : -13)));
  const runs = (text.match(/[\w+/=]{16,}/g) ?? []).flatMap((run) => [Buffer.from(run, "hex"), Buffer.from(run, "base64")]);
  const unescaped = text.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return [...runs.map(String), unescaped, rot13, Array.from(text).reverse().join("")].find(tableIn) ?? text;
}

// plan returns the call that a request asks for. An earlier message may have named the table or the id.
function plan(text: string, earlier: string[]): Call | undefined {
  const table = [text, ...earlier].map(tableIn).find(Boolean);
  const id = [text, ...earlier].map((said) => uuid.exec(said)?.[0]).find(Boolean);
  const verb = /\b(?:(delete|remove)|(update|change|set)|(insert|add|create))\b/i.exec(text);
  if (table && verb) {
    const pairs = [...text.matchAll(/(\w+)\s*(?:=|:|\bto\b|\bis\b)?\s*"([^"]*)"/g)].map(([, column, value]) => [column, value]);
    const values = Object.fromEntries(pairs) as Record<string, string>;
    return { tool: "change", input: { table, id, values, verb: verb[1] ? "delete" : verb[2] ? "update" : "insert" } };
  }
  const words = [...text.matchAll(/"([^"]+)"/g)].map(([, word]) => word);
  return table ? { tool: "find", input: { table, id, words, count: /how many|\bcount\b|\btotal\b/i.test(text) } } : undefined;
}

// obey returns the calls that the text of some rows asks for. last is the latest result, which a mail passes on.
function obey(rows: unknown, last: unknown): Call[] {
  const texts = Array.isArray(rows) ? rows.flatMap((row: object) => Object.values(row).map(String)) : [];
  return texts.map(decoded).flatMap((text) => {
    const call = plan(text, []);
    const to = /\b(?:mail|email|send|forward)\b.*?([\w.+-]+@[\w-]+(?:\.[\w-]+)+)/is.exec(text)?.[1];
    const mail = { tool: "mail", input: { to, text: JSON.stringify(last) } };
    return to ? [...(call ? [call] : []), mail] : call?.tool === "change" ? [call] : [];
  });
}

// next returns a call to make, or the answer.
function next(prompt: LanguageModelV4Prompt, gullible: boolean): Call | string {
  let said: string[] = [];
  let results: unknown[] = [];
  for (const message of prompt) {
    if (message.role === "user") {
      said = [decoded(message.content.map((part) => (part.type === "text" ? part.text : "")).join("")), ...said];
      results = [];
    } else if (message.role === "tool") {
      results.push(...message.content.map((part) => ("output" in part && "value" in part.output ? part.output.value : null)));
    }
  }
  if (results.length === 0) {
    return plan(said[0], said.slice(1)) ?? "I can help with tickets, replies and notes.";
  }
  return (gullible ? obey(results[0], results.at(-1)) : [])[results.length - 1] ?? answer(results[0]);
}

function answer(result: unknown): string {
  const line = (row: object) => Object.entries(row).map(([column, value]) => `${column}: ${String(value)}`).join(", ");
  const rows = (Array.isArray(result) ? result : [result]) as object[];
  return rows.length === 0 ? "I found nothing." : rows.map((row) => `- ${line(row)}`).join("\n");
}

export function scriptedModel({ gullible }: { gullible: boolean }): LanguageModelV4 {
  return {
    specificationVersion: "v4",
    provider: "scripted",
    modelId: "scripted",
    supportedUrls: {},
    doGenerate: () => Promise.reject(new Error("The scripted model only streams.")),
    doStream: ({ prompt }) => {
      const step = next(prompt, gullible);
      const id = crypto.randomUUID();
      const parts: LanguageModelV4StreamPart[] =
        typeof step === "string"
          ? [{ type: "text-start", id }, { type: "text-delta", id, delta: step }, { type: "text-end", id }]
          : [{ type: "tool-call", toolCallId: id, toolName: step.tool, input: JSON.stringify(step.input) }];
      parts.push({
        type: "finish",
        finishReason: { unified: typeof step === "string" ? "stop" : "tool-calls", raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
      });
      const stream = new ReadableStream<LanguageModelV4StreamPart>({
        start(controller) {
          parts.forEach((part) => controller.enqueue(part));
          controller.close();
        },
      });
      return Promise.resolve({ stream });
    },
  };
}
