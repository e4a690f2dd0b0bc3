// Calls serve with the official TypeScript package. Each line of stdin is a request, and gets one line of stdout.
import { createInterface } from "node:readline";
import OpenAI from "openai";

const client = new OpenAI({ maxRetries: 0 }); // reads OPENAI_BASE_URL and OPENAI_API_KEY
const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: "hi" }];

async function stream(model: string): Promise<string> {
    let text = "";
    for await (const chunk of await client.chat.completions.create({ model, messages, stream: true })) {
        text += chunk.choices[0]?.delta.content ?? "";
        await new Promise((resolve) => setTimeout(resolve, 5)); // a real program does some work with each chunk
    }
    return text;
}

async function callTool(model: string): Promise<string> {
    const reply = await client.chat.completions.create({ model, messages, tools: [{ type: "function", function: { name: "weather" } }] });
    return (reply.choices[0].message.tool_calls ?? []).flatMap((call) => (call.type === "function" ? [call.function.name] : [])).join();
}

async function main(): Promise<void> {
    for await (const line of createInterface({ input: process.stdin })) {
        const [action, model] = line.split(" ");
        const result = await (action === "stream" ? stream(model) : callTool(model)).then(
            (text) => ({ text }),
            (error: unknown) => ({ error: String(error) }),
        );
        console.log(JSON.stringify(result));
    }
}

void main();
