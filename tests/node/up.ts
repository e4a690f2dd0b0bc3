// Runs one inline program and prints its outputs as JSON: node up.js PROGRAM [SERVED_MODEL]
// The stack is the one selected in the working directory.
import { LocalWorkspace, PulumiFn, Stack } from "@pulumi/pulumi/automation";

const [name, served] = process.argv.slice(2);

// Each loads its modules late, so that it pays only for what it uses.
const programs: Record<string, PulumiFn> = {
    rows: async () => ({ ...require("./rows") }),
    dynamic: async () => (require("./dynamic") as typeof import("./dynamic")).declareRows(served),
    native: async () => {
        const mcpctl = require("@mcpctl/pulumi") as typeof import("@mcpctl/pulumi");
        new mcpctl.Llm("llm", { servedModel: served });
    },
};

async function main(): Promise<void> {
    const workspace = await LocalWorkspace.create({ workDir: process.cwd(), program: programs[name] });
    const { outputs } = await (await Stack.select("dev", workspace)).up();
    console.log(JSON.stringify(Object.fromEntries(Object.entries(outputs).map(([key, output]) => [key, output.value]))));
}

main().catch((error) => {
    console.error(error);
    process.exit(1);
});
