// Points mcpd's Llm rows at a new model, all or nothing, and proves that they answer.
package mcpctl
