name: llm-target
runtime: nodejs
description: Points mcpd's rows at the served model.
