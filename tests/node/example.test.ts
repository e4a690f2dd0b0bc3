// Tests the order of the example's resources, and how they are wired together, on Pulumi's mocks.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import type { Scenario } from "./mocks";
import { models } from "./models";

const [oldModel, newModel] = Object.keys(models);
const llm = "Llm::llm";
const litellm = "Deployment::litellm";

/** The inputs of each resource, by TYPE::NAME. */
type Stack = Record<string, any>;

function declare(scenario: Scenario): Stack {
    return JSON.parse(execFileSync(process.execPath, [require.resolve("./mocks"), JSON.stringify(scenario)], { encoding: "utf8", stdio: "pipe" }));
}

const vllmIn = (stack: Stack) => Object.keys(stack).find((key) => key.startsWith("Deployment::vllm"))!;
const routesIn = (stack: Stack): any[] => JSON.parse(stack["ConfigMap::litellm"].data["config.yaml"]).model_list;
const routeNamesIn = (stack: Stack) => routesIn(stack).map((route) => route.model_name);
const isAwaited = (resource: any) => resource.metadata.annotations?.["pulumi.com/skipAwait"] !== "true";

/** Whether a route's address is a Service that selects the vLLM pod. */
function reachesVllm(stack: Stack, route: any): boolean {
    const labels = stack[vllmIn(stack)].spec.template.metadata.labels;
    const { selector } = stack[`Service::${new URL(route.litellm_params.api_base).hostname}`].spec;
    return Object.entries(selector).every(([label, value]) => labels[label] === value);
}

for (const gpus of [1, 2]) {
    const swap = { servedModel: newModel, gpus, fastRow: { name: "vllm-current", model: oldModel } };
    const [before, after] = [declare({ servedModel: oldModel, gpus }), declare(swap)];
    const vllm = vllmIn(after);

    test(`gpus=${gpus}: LiteLLM is ready before vLLM changes, and the Llm comes last`, () => {
        const started = (held: string) => Object.keys(declare({ ...swap, held })).filter((key) => [litellm, vllm, llm].includes(key));
        assert.deepEqual(started("ConfigMap::litellm"), []);
        assert.deepEqual(started(litellm), [litellm]);
        assert.deepEqual(started(vllm), [litellm, vllm]);
        assert.ok(isAwaited(after[litellm]));
    });

    test(`gpus=${gpus}: a swap changes only vLLM and the Llm, so the old routes stay`, () => {
        const rest = (stack: Stack) => ({ ...stack, [vllmIn(before)]: null, [vllm]: null, [llm]: null });
        assert.deepEqual(rest(after), rest(before));
        assert.deepEqual(routeNamesIn(after), [oldModel, `${oldModel}-think`, newModel, `${newModel}-think`]);
    });

    test(`gpus=${gpus}: the old routes stay even if the same update removes the old model from models.ts`, () => {
        assert.deepEqual(new Set(routesIn(declare({ ...swap, unlisted: oldModel }))), new Set(routesIn(after)));
    });

    test(`gpus=${gpus}: only the rows' routes reach the new vLLM, and the fast one does not think`, () => {
        const { servedModel, heavy } = after[llm];
        const live = routesIn(after).filter((route) => reachesVllm(after, route));
        assert.deepEqual(
            live.map((route) => [route.model_name, route.litellm_params.extra_body.chat_template_kwargs.enable_thinking]),
            [[servedModel, false], [heavy.model.replace("{served}", servedModel), true]],
        );
    });

    test(`gpus=${gpus}: Pulumi does not wait for a Service of a model, which may have no pod`, () => {
        const services = Object.keys(after).filter((key) => key.startsWith("Service::vllm"));
        assert.deepEqual(services.map((key) => isAwaited(after[key])), Object.keys(models).map(() => false));
    });

    test(`gpus=${gpus}: vLLM has the flags for what the rows need`, () => {
        for (const stack of [before, after]) {
            const args: string[] = stack[vllmIn(stack)].spec.template.spec.containers[0].args;
            const flags = Object.fromEntries(args.map((arg) => arg.split("=")));
            const route = routesIn(stack).find((route) => reachesVllm(stack, route));
            assert.equal(route.litellm_params.model, `hosted_vllm/${flags["--served-model-name"]}`);
            assert.ok("--enable-auto-tool-choice" in flags && flags["--tool-call-parser"] && flags["--reasoning-parser"], args.join(" "));
            assert.ok(Number(flags["--max-model-len"]) > Math.max(stack[llm].fast.needs.context, stack[llm].heavy.needs.context));
        }
    });

    if (gpus === 1) {
        test("gpus=1: the old pod makes room for the new one, and the Llm does the waiting", () => {
            assert.equal(vllm, vllmIn(before));
            assert.deepEqual(after[vllm].spec.selector, before[vllm].spec.selector, "a new selector would replace the Deployment");
            assert.equal(after[vllm].spec.strategy.type, "Recreate");
            assert.ok(!isAwaited(after[vllm]));
        });
    } else {
        test("gpus=2: the new model has a Deployment of its own, so the old one is deleted and not updated", () => {
            assert.notEqual(vllm, vllmIn(before));
            assert.notDeepEqual(after[vllm].spec.selector, before[vllmIn(before)].spec.selector);
            assert.ok(isAwaited(after[vllm]));
        });
    }
}

test("a removed model loses its routes once the rows have left it", () => {
    const stack = declare({ servedModel: newModel, gpus: 1, fastRow: { name: "vllm-current", model: newModel }, unlisted: oldModel });
    assert.deepEqual(routeNamesIn(stack), [newModel, `${newModel}-think`]);
});

test("the model of someone else's row gets no routes", () => {
    const stack = declare({ servedModel: oldModel, gpus: 1, fastRow: { name: "anthropic-fast", model: "claude-haiku-4-5" } });
    assert.deepEqual(routeNamesIn(stack), Object.keys(models).flatMap((model) => [model, `${model}-think`]));
});

test("a model that is not in models.ts is refused, with the choices", () => {
    assert.throws(() => declare({ servedModel: "qwen3-41b", gpus: 1 }), (error: Error) => Object.keys(models).every((model) => error.message.includes(model)));
});
