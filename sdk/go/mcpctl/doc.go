// Proves that a new model can do what the old one did, and then points mcpd's Llm rows at it.
package mcpctl
