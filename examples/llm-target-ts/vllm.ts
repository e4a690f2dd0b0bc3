import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { models } from "./models";

const port = 8000;

const nameOf = (model: string) => `vllm-${model.toLowerCase().replace(/[^a-z0-9]+/g, "-")}`;

/** Each model has its own address, which refuses connections until that model has loaded. */
export const vllmAddress = (model: string) => `http://${nameOf(model)}:${port}`;

function declareService(namespace: pulumi.Input<string>, model: string): k8s.core.v1.Service {
    const name = nameOf(model);
    return new k8s.core.v1.Service(name, {
        // Without skipAwait, Pulumi would wait for a pod behind the Service, and only the served model has one.
        metadata: { namespace, name, annotations: { "pulumi.com/skipAwait": "true" } },
        spec: { selector: { model: name }, ports: [{ port }] },
    });
}

/** Runs a model on one GPU. With a spare GPU, it starts beside the model that ran before. */
export function runVllm(namespace: pulumi.Input<string>, model: string, spareGpu: boolean, opts: pulumi.CustomResourceOptions): k8s.apps.v1.Deployment {
    const { weights, toolParser, reasoningParser, contextLength } = models[model];
    const services = Object.keys(models).map((each) => declareService(namespace, each));

    // With a spare GPU, each model has its own Deployment. Pulumi deletes the old one last, and only after a success.
    // With one GPU, there is one Deployment, and its Recreate strategy stops the old pod to free the GPU.
    const name = spareGpu ? nameOf(model) : "vllm";
    // Calls that began just before the rows moved get time to finish. On one GPU that time would add to the outage.
    const drainSeconds = spareGpu ? 90 : 0;

    return new k8s.apps.v1.Deployment(name, {
        // On one GPU, Pulumi does not wait for the pod: if that wait timed out, the rows would stay on the stopped model.
        // The Llm waits instead. It moves the rows when the model answers, or at verifyTimeout if it is still loading.
        metadata: { namespace, annotations: { "pulumi.com/skipAwait": String(!spareGpu) } },
        spec: {
            strategy: { type: "Recreate" },
            progressDeadlineSeconds: 30 * 60,
            selector: { matchLabels: { app: name } },
            template: {
                metadata: { labels: { app: name, model: nameOf(model) } },
                spec: {
                    terminationGracePeriodSeconds: drainSeconds + 30,
                    containers: [{
                        name: "vllm",
                        image: "vllm/vllm-openai:v0.26.0",
                        command: ["vllm", "serve", weights],
                        args: [
                            `--served-model-name=${model}`,
                            `--max-model-len=${contextLength}`,
                            "--enable-auto-tool-choice",
                            `--tool-call-parser=${toolParser}`,
                            `--reasoning-parser=${reasoningParser}`,
                        ],
                        resources: { limits: { "nvidia.com/gpu": "1" } },
                        readinessProbe: { httpGet: { path: "/health", port }, periodSeconds: 1, failureThreshold: 30 },
                        lifecycle: { preStop: { exec: { command: ["sleep", String(drainSeconds)] } } },
                        volumeMounts: [{ name: "weights", mountPath: "/root/.cache/huggingface" }, { name: "shm", mountPath: "/dev/shm" }],
                    }],
                    volumes: [
                        { name: "weights", hostPath: { path: "/var/cache/huggingface", type: "DirectoryOrCreate" } },
                        { name: "shm", emptyDir: { medium: "Memory" } },
                    ],
                },
            },
        },
    }, pulumi.mergeOptions(opts, { dependsOn: services, customTimeouts: { create: "30m", update: "30m" } }));
}
