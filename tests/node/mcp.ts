// Drives mcpctl-tiers with the official client: node mcp.js BINARY legacy|auto
// The fast row's model is not served, and the heavy one takes longer to answer than this client waits without progress.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import assert from "node:assert/strict";

const [command, mode] = process.argv.slice(2);

async function main(): Promise<void> {
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: mode as "legacy" | "auto" } });
    // Nobody reads this stderr.
    const transport = new StdioClientTransport({ command, args: ["mcp"], env: process.env as Record<string, string>, stderr: "pipe" });
    await client.connect(transport);

    async function expect(isError: boolean, text: RegExp, name: string, args: object, options?: Parameters<Client["callTool"]>[1]): Promise<void> {
        const result = await client.callTool({ name, arguments: { ...args } }, options);
        assert.match(JSON.stringify(result.content), text);
        assert.equal(result.isError ?? false, isError);
    }

    assert.equal((await client.listTools()).tools.length, 3);
    await expect(true, /expected fast or heavy/, "resolve_tier", { tier: "medium" });
    await assert.rejects(client.callTool({ name: "invented", arguments: {} }), { code: -32602, message: /unknown tool "invented"/ });
    await expect(true, /Invalid model name/, "ask_tier", { tier: "fast", prompt: "hi" });
    await assert.rejects(client.callTool({ name: "ask_tier", arguments: { tier: "fast", prompt: "x".repeat(8 << 20) } }), /longer than the limit/);
    for (let call = 0; call < 2000; call++) {
        await expect(false, /vllm-think/, "resolve_tier", { tier: "heavy" });
    }

    const slow = { tier: "heavy", prompt: "hi" };
    let progress = 0;
    await expect(false, /An answer from/, "ask_tier", slow, { timeout: 10_000, resetTimeoutOnProgress: true, onprogress: () => progress++ });
    assert.ok(progress > 0);

    const protocol = client.getNegotiatedProtocolVersion();
    await expect(true, /shutting down/, "ask_tier", slow, { onprogress: () => process.kill(transport.pid!, "SIGTERM") });
    console.log(`passed under protocol ${protocol}`);
    await client.close();
}

main().catch((error) => {
    console.error(error);
    process.exit(1);
});
