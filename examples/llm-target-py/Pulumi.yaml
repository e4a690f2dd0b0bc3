name: llm-target
runtime:
  name: python
  options: {toolchain: pip, virtualenv: venv}
description: Points mcpd's rows at the served model.
