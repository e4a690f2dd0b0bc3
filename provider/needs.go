package provider

import (
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
)

// Needs says what a row's model must be able to do.
type Needs struct {
	Chat    *bool `pulumi:"chat,optional"`
	Tools   *bool `pulumi:"tools,optional"`
	JSON    *bool `pulumi:"json,optional"`
	Context *int  `pulumi:"context,optional"`
	Instant *bool `pulumi:"instant,optional"`
}

// Annotate describes the properties.
func (n *Needs) Annotate(a infer.Annotator) {
	a.Describe(n, "What a row's model must be able to do. An ability that is not set here must not be lost in a swap. "+
		"`true` requires it, also of a new row. With `false` it is not checked.")
	a.Describe(&n.Chat, "It streams an answer to a system message and a user message.")
	a.Describe(&n.Tools, "It calls a tool, in a stream, with arguments that fit the tool's schema.")
	a.Describe(&n.JSON, "It answers in JSON that fits the schema of a `response_format`.")
	a.Describe(&n.Context, "It takes a prompt of this many tokens without cutting it, at most 2,000,000. The chat template adds a few, "+
		"so stay below the server's own limit. With 0 it is not checked. When not set, the check uses the row's earlier length, or 8,500.")
	a.Describe(&n.Instant, "It answers without thinking first. When not set, only a row of the fast tier must keep this.")
}

// Can is what a row's model has been shown to do.
type Can struct {
	Chat    *bool `pulumi:"chat,optional"`
	Tools   *bool `pulumi:"tools,optional"`
	JSON    *bool `pulumi:"json,optional"`
	Context *int  `pulumi:"context,optional"`
	Instant *bool `pulumi:"instant,optional"`
}

// Annotate describes the properties.
func (c *Can) Annotate(a infer.Annotator) {
	a.Describe(c, "What a row's model could do at the last successful update that checked it. "+
		"An ability has no value if it was not checked, or if its check decided nothing. A preview of an `Llm` shows the values from before the update.")
	a.Describe(&c.Chat, "Whether it streams an answer to a system message and a user message.")
	a.Describe(&c.Tools, "Whether it calls tools.")
	a.Describe(&c.JSON, "Whether it follows the schema of a `response_format`.")
	a.Describe(&c.Context, "The length of prompt that was proved, in tokens, or 0.")
	a.Describe(&c.Instant, "Whether it answers without thinking first.")
}

// Abilities is the output that a row has beside its inputs.
type Abilities struct {
	Can *Can `pulumi:"can,optional"`
}

// Annotate describes the properties.
func (b *Abilities) Annotate(a infer.Annotator) {
	a.Describe(&b.Can, "What the row's model can do. The next swap is held to it.")
}

// levels reads a value for each ability. It returns nil if none has one.
func levels(valueOf func(name string) any) (found ability.Levels) {
	for _, a := range ability.All {
		level, isNumber := valueOf(a.Name).(float64)
		has, isBool := valueOf(a.Name).(bool)
		if has {
			level = 1
		}
		if found == nil && (isNumber || isBool) {
			found = ability.Levels{}
		}
		if isNumber || isBool {
			found[a.Name] = int(level)
		}
	}
	return found
}

func (m model) needs(at place) ability.Levels {
	return levels(func(name string) any { return m.Settings[at.own("needs."+name)].V })
}

func (r row) can() ability.Levels { return levels(func(name string) any { return r.Can.V[name] }) }

func canValue(can ability.Levels) value[map[string]any] {
	object := map[string]any{}
	for _, a := range ability.All {
		if level, ok := can[a.Name]; ok {
			object[a.Name] = a.Value(level)
		}
	}
	return known(object)
}
