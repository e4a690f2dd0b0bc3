name: llm-target
runtime: yaml
description: Points mcpd's rows at the served model.

config:
  servedModel: {type: string}
  gatewayUrl: {type: string}

resources:
  llm:
    type: mcpctl:index:Llm
    properties:
      servedModel: ${servedModel}
      url: ${gatewayUrl}
      apiKeyRef: {name: litellm-key, key: API_KEY}
      gateway:
        url: ${gatewayUrl}

# A lookup must wait for the swap, or it exports the old model. In YAML an invoke does not wait for dependsOn, only
# for its arguments, so each tier is picked from a list that also holds an output of the resource.
variables:
  fast:
    fn::invoke:
      function: mcpctl:index:lookupTier
      arguments:
        tier: {"fn::select": [0, [fast, "${llm.verified}"]]}
  heavy:
    fn::invoke:
      function: mcpctl:index:lookupTier
      arguments:
        tier: {"fn::select": [0, [heavy, "${llm.verified}"]]}

outputs:
  fastRow: ${fast.name}
  fastModel: ${fast.model}
  heavyRow: ${heavy.name}
  heavyModel: ${heavy.model}
