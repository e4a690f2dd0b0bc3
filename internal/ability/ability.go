package ability

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Ability is one thing that a model may be able to do: a request, a rule for passing, and advice.
type Ability struct {
	Name string
	// Size is the default size of the request, and MaxSize the largest. Both are 0 for an ability that is only true or false.
	Size, MaxSize int
	// From names the ability whose reply shows this one, if it has no request of its own.
	From string
	// FastOnly marks an ability that the heavy tier is not expected to have.
	FastOnly bool

	ask   func(size int) mcpd.Question
	judge func(reply mcpd.Reply, size int) finding
	// fixes is searched in order, and its last entry matches anything.
	fixes []fix
}

// fix is the advice for a lack whose evidence matches a pattern.
type fix struct{ pattern, advice string }

// Levels holds a level for some of the abilities, by name: 0 for false, and else 1 or the size.
type Levels map[string]int

// Off reports whether needs turn an ability off, which differs from saying nothing of it.
func (l Levels) Off(name string) bool {
	level, stated := l[name]
	return stated && level == 0
}

// Check is an ability at one level.
type Check struct {
	*Ability
	Level int
}

// At returns the check at a level or, with 0, at the default level.
func (a *Ability) At(level int) Check { return Check{a, cmp.Or(level, a.Size, 1)} }

func (c Check) String() string {
	if c.Size == 0 {
		return c.Name
	}
	return fmt.Sprintf("%s of %d tokens", c.Name, c.Level)
}

func (c Check) subject(row string) measure.Subject {
	return measure.Subject{Row: row, Action: cmp.Or(c.From, c.Name), Size: c.Level}
}

// Value gives a level as a program writes it: a bool, or a number.
func (a *Ability) Value(level int) any {
	if a.Size == 0 {
		return level > 0
	}
	return float64(level)
}

func named(name string) *Ability {
	if i := slices.IndexFunc(All, func(a Ability) bool { return a.Name == name }); i >= 0 {
		return &All[i]
	}
	return nil
}

// Question returns the request for a try: a check's, or else the probe.
func Question(try measure.Try) mcpd.Question {
	question := mcpd.Ping()
	if a := named(try.Action); a != nil {
		question = a.ask(try.Size)
	}
	if question.Form = try.Form; try.Model != "" {
		question.Chat["model"] = try.Model
	}
	return question
}

func (a *Ability) fixFor(evidence string) string {
	return a.fixes[slices.IndexFunc(a.fixes, func(f fix) bool { return regexp.MustCompile("(?i)" + f.pattern).MatchString(evidence) })].advice
}

// Parse reads a list as a person types it, such as "chat, tools, context=32000".
func Parse(items []string) ([]Check, error) {
	var checks []Check
	for _, item := range items {
		name, size, hasSize := strings.Cut(strings.ToLower(strings.Join(strings.Fields(item), "")), "=")
		a := named(name)
		level, err := strconv.Atoi(strings.ReplaceAll(size, "_", ""))
		switch {
		case name == "" && !hasSize:
			continue
		case a == nil || hasSize && a.Size == 0:
			return nil, fmt.Errorf("expected some of %s, got %q", Usage(), item)
		case hasSize && (err != nil || level < 0 || level > a.MaxSize):
			return nil, fmt.Errorf("%s: expected a whole number of tokens from 0 to %d, got %q", name, a.MaxSize, size)
		}
		if checks = slices.DeleteFunc(checks, func(c Check) bool { return c.Ability == a }); !hasSize || level > 0 {
			checks = append(checks, a.At(level))
		}
	}
	return checks, nil
}

// Usage is the longest list that Parse takes.
func Usage() string {
	var names []string
	for _, a := range All {
		if names = append(names, a.Name); a.Size > 0 {
			names[len(names)-1] += "=N"
		}
	}
	return strings.Join(names, ",")
}
