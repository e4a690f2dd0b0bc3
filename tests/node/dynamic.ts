// A small dynamic provider of the kind that users move away from. The migration test and the benchmark use it.
import * as pulumi from "@pulumi/pulumi";

interface Row {
    name: string;
    tier: string;
    model: string;
}

async function call(method: string, path: string, body?: object): Promise<string> {
    const headers: Record<string, string> = { Authorization: `Bearer ${process.env.MCPD_TOKEN}` };
    if (body) {
        headers["Content-Type"] = "application/json";
    }
    const reply = await fetch(`${process.env.MCPD_URL}/api/v1/llms${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) {
        throw new Error(`${method} ${path}: HTTP ${reply.status}: ${text}`);
    }
    return text;
}

const provider: pulumi.dynamic.ResourceProvider<Row, Row> = {
    async create({ name, tier, model }) {
        await call("POST", "", { name, tier, model, type: "vllm", description: "made by the dynamic provider" });
        return { id: JSON.parse(await call("GET", `/${name}`)).id, outs: { name, tier, model } };
    },
    async update(id, _olds, { name, tier, model }) {
        await call("PUT", `/${id}`, { tier, model });
        return { outs: { name, tier, model } };
    },
    async delete(id) {
        await call("DELETE", `/${id}`);
    },
};

class DynamicRow extends pulumi.dynamic.Resource {
    constructor(row: Row) {
        super(provider, row.name, row);
    }
}

export function declareRows(served: string): void {
    new DynamicRow({ name: "vllm-current", tier: "fast", model: served });
    new DynamicRow({ name: "vllm-think", tier: "heavy", model: served.replace(/-[^-]*$/, "-think") });
}
