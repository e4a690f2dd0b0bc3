name: llm-target
runtime: go
description: Points mcpd's rows at the served model.
