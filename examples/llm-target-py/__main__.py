import pulumi
import pulumi_mcpctl as mcpctl

config = pulumi.Config()
gateway_url = config.require("gatewayUrl")

llm = mcpctl.Llm(
    "llm",
    served_model=config.require("servedModel"),
    url=gateway_url,
    api_key_ref={"name": "litellm-key", "key": "API_KEY"},
    gateway={"url": gateway_url, "api_key": config.get_secret("gatewayKey")},
    adopt=config.get_bool("adopt"),
)

pulumi.export("fastModel", llm.fast.model)
pulumi.export("heavyModel", llm.heavy.model)
