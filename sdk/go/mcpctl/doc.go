// Proves that a new model answers, and then points mcpd's Llm rows at it.
package mcpctl
