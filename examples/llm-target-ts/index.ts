import * as mcpctl from "@mcpctl/pulumi";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { runLitellm } from "./litellm";
import { models } from "./models";
import { runVllm } from "./vllm";

const config = new pulumi.Config();
const servedModel = config.require("servedModel", { allowedValues: Object.keys(models) });
const gpus = config.requireNumber("gpus", { min: 1 });

const namespace = new k8s.core.v1.Namespace("llm", { metadata: { name: "llm" } }).metadata.name;

// This lookup runs before the Llm changes, so it gives the model that the rows are leaving.
// Its routes must stay until the rows have moved, even if it has already been removed from models.ts.
const fastRow = "vllm-current";
const routedModels = mcpctl.lookupTierOutput({ tier: mcpctl.Tier.Fast, prefer: [fastRow] }).apply((row) =>
    [...new Set([...Object.keys(models), ...(row.name === fastRow ? [row.model] : [])])]);

// 1. LiteLLM gets the old routes and the new ones. If it cannot start, the old model is left running.
const litellm = runLitellm(namespace, routedModels, config.requireSecret("gatewayKey"));

// 2. The new model starts.
const vllm = runVllm(namespace, servedModel, gpus > 1, { dependsOn: litellm.deployment });

// 3. The rows move. The update fails if the new model lacks one of these needs, or an ability that the old one had.
const needs = { tools: true, context: 30_000 };
const llm = new mcpctl.Llm("llm", {
    servedModel,
    fast: { name: fastRow, needs: { ...needs, instant: true } },
    // The default, {family}-think, would give two models such as qwen3-14b and qwen3-32b the same route.
    heavy: { model: "{served}-think", needs },
    url: litellm.url,
    apiKeyRef: { name: "litellm-key", key: "API_KEY" },
    verifyTimeout: "30m",
    adopt: config.getBoolean("adopt"),
}, { dependsOn: vllm });

// 4. On two GPUs, Pulumi now deletes the old model's Deployment, which the program no longer declares.

export const fast = llm.fast;
export const heavy = llm.heavy;
