// Runs the example on Pulumi's mocks and prints the resources that it declares: node mocks.js SCENARIO_AS_JSON
import * as pulumi from "@pulumi/pulumi";
import { models } from "./models";

export interface Scenario {
    servedModel: string;
    gpus: number;
    /** The row that fills the fast tier before the update. A first deploy has none. */
    fastRow?: { name: string; model: string };
    /** A resource, as TYPE::NAME, that finishes only after the output is printed. Those that wait for it are left out. */
    held?: string;
    /** A model to remove from models.ts. */
    unlisted?: string;
}

const { servedModel, gpus, fastRow, held, unlisted }: Scenario = JSON.parse(process.argv[2]);
const declared: Record<string, unknown> = {};

const idle = new Promise<void>((resolve) => process.once("beforeExit", () => {
    console.log(JSON.stringify(declared));
    resolve();
}));

async function newResource({ type, name, inputs }: pulumi.runtime.MockResourceArgs): Promise<pulumi.runtime.MockResourceResult> {
    const key = `${type.split(":").at(-1)}::${name}`;
    declared[key] = inputs;
    if (key === held) {
        await idle;
    }
    return { id: name, state: { ...inputs, metadata: { name: `${name}-autonamed`, ...inputs.metadata } } };
}

const lookupTier = () => ({ found: fastRow !== undefined, name: "", model: "", ...fastRow });

if (unlisted) {
    delete models[unlisted];
}
pulumi.runtime.setAllConfig({ "llm-target:servedModel": servedModel, "llm-target:gpus": String(gpus), "llm-target:gatewayKey": "sk-test" });
void pulumi.runtime.setMocks({ newResource, call: lookupTier }, "llm-target", "dev").then(() => require("./index"));
