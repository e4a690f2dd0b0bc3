import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { vllmAddress } from "./vllm";

const port = 4000;

/** One vLLM serves both tiers. The route decides whether the model thinks. */
function routes(model: string): object[] {
    const route = (name: string, thinks: boolean) => ({
        model_name: name,
        litellm_params: {
            model: `hosted_vllm/${model}`,
            api_base: `${vllmAddress(model)}/v1`,
            extra_body: { chat_template_kwargs: { enable_thinking: thinks } },
        },
    });
    return [route(model, false), route(`${model}-think`, true)];
}

export interface Litellm {
    /** Pulumi counts it as done when a pod with the new routes is ready. */
    deployment: k8s.apps.v1.Deployment;
    /** The address inside the cluster. */
    url: pulumi.Output<string>;
}

/** Runs LiteLLM with two routes for each model: MODEL and MODEL-think. */
export function runLitellm(namespace: pulumi.Input<string>, models: pulumi.Output<string[]>, key: pulumi.Input<string>): Litellm {
    // When the routes change, Pulumi replaces the ConfigMap under a new name, and that restarts LiteLLM.
    const config = new k8s.core.v1.ConfigMap("litellm", {
        metadata: { namespace },
        immutable: true,
        data: {
            "config.yaml": pulumi.jsonStringify({
                model_list: models.apply((names) => names.flatMap(routes)),
                // Otherwise LiteLLM can go on refusing a model that failed while it loaded.
                router_settings: { disable_cooldowns: true },
            }),
        },
    });
    const secret = new k8s.core.v1.Secret("litellm", { metadata: { namespace }, stringData: { LITELLM_MASTER_KEY: key } });

    const labels = { app: "litellm" };
    const deployment = new k8s.apps.v1.Deployment("litellm", {
        metadata: { namespace },
        spec: {
            // The old pod serves until the new one is ready, and then has time to finish its calls.
            strategy: { rollingUpdate: { maxUnavailable: 0 } },
            selector: { matchLabels: labels },
            template: {
                metadata: { labels },
                spec: {
                    terminationGracePeriodSeconds: 120,
                    containers: [{
                        name: "litellm",
                        image: "litellm/litellm:v1.82.3-stable",
                        args: ["--config=/etc/litellm/config.yaml", `--port=${port}`],
                        envFrom: [{ secretRef: { name: secret.metadata.name } }],
                        readinessProbe: { httpGet: { path: "/health/readiness", port } },
                        lifecycle: { preStop: { exec: { command: ["sleep", "5"] } } },
                        volumeMounts: [{ name: "config", mountPath: "/etc/litellm" }],
                    }],
                    volumes: [{ name: "config", configMap: { name: config.metadata.name } }],
                },
            },
        },
    });
    const service = new k8s.core.v1.Service("litellm", {
        metadata: { namespace, name: "litellm" },
        spec: { selector: labels, ports: [{ port }] },
    }, { dependsOn: deployment });

    return { deployment, url: pulumi.interpolate`http://${service.metadata.name}.${namespace}.svc:${port}` };
}
