// The smallest stack on the TypeScript SDK: the rows alone, behind a gateway that already runs.
import * as mcpctl from "@mcpctl/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const gatewayUrl = config.require("gatewayUrl");

const llm = new mcpctl.Llm("llm", {
    servedModel: config.require("servedModel"),
    url: gatewayUrl,
    apiKeyRef: { name: "litellm-key", key: "API_KEY" },
    gateway: { url: gatewayUrl, apiKey: config.getSecret("gatewayKey") },
    adopt: config.getBoolean("adopt"),
});

// Without dependsOn, a lookup would run before the swap and export the old model.
const fast = mcpctl.lookupTierOutput({ tier: mcpctl.Tier.Fast }, { dependsOn: llm });
const heavy = mcpctl.lookupTierOutput({ tier: mcpctl.Tier.Heavy }, { dependsOn: llm });

export const fastRow = fast.name;
export const fastModel = fast.model;
export const heavyRow = heavy.name;
export const heavyModel = heavy.model;
