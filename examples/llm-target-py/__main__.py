import pulumi
import pulumi_mcpctl as mcpctl

config = pulumi.Config()
gateway_url = config.require("gatewayUrl")

llm = mcpctl.Llm(
    "llm",
    served_model=config.require("servedModel"),
    # Agents call the heavy row, so its model must call tools and take long prompts, also on the first deploy.
    # For an ability that needs does not name, a new model only has to be no worse than the old one.
    heavy={"needs": {"tools": True, "context": 30_000}},
    url=gateway_url,
    api_key_ref={"name": "litellm-key", "key": "API_KEY"},
    gateway={"url": gateway_url, "api_key": config.get_secret("gatewayKey")},
    adopt=config.get_bool("adopt"),
)

pulumi.export("fastModel", llm.fast.model)
pulumi.export("heavyModel", llm.heavy.model)
pulumi.export("fastCan", llm.fast.can)
pulumi.export("heavyContext", llm.heavy.apply(lambda row: row.can.context if row.can else None))
