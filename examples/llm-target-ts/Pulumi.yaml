name: llm-target
runtime: nodejs
description: Runs vLLM behind LiteLLM, and points mcpd's rows at the served model.
