package provider

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

const (
	llmURN = resource.URN("urn:pulumi:dev::test::mcpctl:index:Llm::llm")
	rowURN = resource.URN("urn:pulumi:dev::test::mcpctl:index:LlmRow::row")

	fast, heavy        = "vllm-current", "vllm-think"
	oldFast, oldHeavy  = "glm-4.6-reap", "glm-4.6-think"
	newFast, newHeavy  = "deepseek-v4-flash", "deepseek-v4-think"
	routeForMissingOne = `heavy: {model: "{served}"}`
)

// props is a program's properties. A value may be a property.Value, to carry marks.
type props = map[string]any

var unknown = property.New(property.Computed)

func secret(value any) property.Value { return toValue(value).WithSecret(true) }

func toValue(value any) property.Value {
	switch v := value.(type) {
	case property.Value:
		return v
	case int:
		return property.New(float64(v))
	case props:
		members := map[string]property.Value{}
		for key, member := range v {
			members[key] = toValue(member)
		}
		return property.New(members)
	}
	return wrap(value)
}

func with(base, more props) props {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}

var keyRef = props{"name": "litellm-key", "key": "API_KEY"}

var oldProgram, newProgram = props{"servedModel": oldFast}, props{"servedModel": newFast}

// stack plays the engine's part for one resource. Each run gets a provider of its own, as with the real engine,
// which tests/ covers.
type stack struct {
	t      *testing.T
	mcpd   *mcpdtest.Server
	urn    resource.URN
	config props
	ignore []string
	// afterWrite is called after each write that a provider on the fake clock sends.
	afterWrite  func()
	gatewayUpAt time.Time
	// consumersGateway, if set, answers the consumers in place of mcpd's own.
	consumersGateway *mcpdtest.Gateway

	id            string
	inputs, state property.Map
	unfinished    bool // the engine forces an update after a partial failure

	mu      sync.Mutex
	printed []string // warnings and progress of the last run
	told    []string // its other lines
	logged  []string
}

// newStack is over real HTTP.
func newStack(t *testing.T) *stack {
	t.Helper()
	t.Parallel()
	return stackOn(t, mcpdtest.New(t))
}

// newSyncStack is for a synctest bubble, where minutes pass at once.
func newSyncStack(t *testing.T) *stack { return stackOn(t, mcpdtest.Unstarted()) }

func stackOn(t *testing.T, server *mcpdtest.Server) *stack {
	server.Gateway.Serve(oldFast, oldHeavy, newFast, newHeavy)
	server.SetSecret("litellm-key", "API_KEY", "the-backend-key")
	config := props{"mcpdUrl": server.URL, "token": server.Token}
	if server.URL == "" {
		config["mcpdUrl"], server.Gateway.URL = "http://mcpd.example", "http://gateway.example"
	}
	return &stack{t: t, mcpd: server, urn: llmURN, config: config}
}

func (s *stack) note(to *[]string, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*to = append(*to, line)
}

func (s *stack) Debug(line string)      { s.note(&s.logged, line) }
func (s *stack) Info(line string)       { s.note(&s.told, line) }
func (s *stack) InfoStatus(line string) { s.note(&s.printed, line) }
func (s *stack) Warning(line string)    { s.note(&s.printed, line) }

func (s *stack) output() string { return strings.Join(s.printed, "\n") }

// RoundTrip is the network of a provider on the fake clock.
func (s *stack) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host == "gateway.example" {
		if time.Now().Before(s.gatewayUpAt) {
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		}
		return s.mcpd.Gateway.RoundTrip(r)
	}
	if s.afterWrite != nil && r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/infer") {
		defer s.afterWrite()
	}
	return s.mcpd.RoundTrip(r)
}

func (s *stack) provider() p.Provider {
	srv := &server{logger: func(context.Context) logger { return s }}
	if s.mcpd.URL == "" {
		srv.transport = s
	}
	provider := srv.provider()
	s.printed, s.told = nil, nil
	s.mcpd.ClearLog()
	require.NoError(s.t, provider.Configure(context.Background(), p.ConfigureRequest{Args: toValue(s.config).AsMap()}))
	return provider
}

// plan checks and diffs. changed is nil when there is nothing to do.
func (s *stack) plan(ctx context.Context, provider p.Provider, program props) (inputs property.Map, changed map[string]p.PropertyDiff, err error) {
	checked, err := provider.Check(ctx, p.CheckRequest{Urn: s.urn, State: s.inputs, Inputs: toValue(program).AsMap()})
	for _, failure := range checked.Failures {
		err = errors.Join(err, errors.New(failure.Reason))
	}
	if err != nil || s.id == "" {
		return checked.Inputs, map[string]p.PropertyDiff{}, err
	}
	diff, err := provider.Diff(ctx, p.DiffRequest{
		ID: s.id, Urn: s.urn, State: s.state, OldInputs: s.inputs, Inputs: checked.Inputs, IgnoreChanges: s.ignore,
	})
	for path, change := range diff.DetailedDiff {
		require.Contains(s.t, []p.DiffKind{p.Add, p.Update, p.Delete}, change.Kind, "%s must not replace", path)
	}
	if !diff.HasChanges && !s.unfinished {
		return checked.Inputs, nil, err
	}
	return checked.Inputs, diff.DetailedDiff, err
}

func (s *stack) run(ctx context.Context, provider p.Provider, program props, preview bool) (property.Map, error) {
	inputs, changed, err := s.plan(ctx, provider, program)
	if err != nil || changed == nil {
		return s.state, err
	}
	if s.id == "" {
		resp, err := provider.Create(ctx, p.CreateRequest{Urn: s.urn, Properties: inputs, DryRun: preview})
		if !preview && (err == nil || resp.PartialState != nil) {
			require.NotEmpty(s.t, resp.ID)
			s.id, s.inputs, s.state, s.unfinished = resp.ID, inputs, resp.Properties, err != nil
		}
		return resp.Properties, shownError(err, resp.PartialState)
	}
	resp, err := provider.Update(ctx, p.UpdateRequest{
		ID: s.id, Urn: s.urn, State: s.state, OldInputs: s.inputs, Inputs: inputs, IgnoreChanges: s.ignore, DryRun: preview,
	})
	if !preview && (err == nil || resp.PartialState != nil) {
		if s.state, s.unfinished = resp.Properties, err != nil; err == nil {
			s.inputs = inputs
		}
	}
	return resp.Properties, shownError(err, resp.PartialState)
}

func shownError(err error, partial *p.InitializationFailed) error {
	if partial != nil {
		return errors.New(strings.Join(partial.Reasons, "\n"))
	}
	return err
}

func (s *stack) try(ctx context.Context, program props) error {
	_, err := s.run(ctx, s.provider(), program, false)
	return err
}

func (s *stack) up(program props) {
	s.t.Helper()
	require.NoError(s.t, s.try(s.t.Context(), program))
}

// fails runs an up whose error must hold each of the phrases.
func (s *stack) fails(program props, phrases ...string) string {
	s.t.Helper()
	err := s.try(s.t.Context(), program)
	require.Error(s.t, err)
	for _, phrase := range phrases {
		assert.ErrorContains(s.t, err, phrase)
	}
	return err.Error()
}

func (s *stack) preview(program props) doc {
	s.t.Helper()
	outputs, err := s.run(s.t.Context(), s.provider(), program, true)
	require.NoError(s.t, err)
	assert.Empty(s.t, s.mcpd.Requests(mcpdtest.Create, mcpdtest.Update, mcpdtest.Delete, mcpdtest.Infer), "a preview only reads")
	return flatten(outputs)
}

// settled asserts that another up would do nothing.
func (s *stack) settled(program props) {
	s.t.Helper()
	_, changed, err := s.plan(s.t.Context(), s.provider(), program)
	require.NoError(s.t, err)
	assert.Nil(s.t, changed)
}

// read is a refresh or, with no state, an import of s.id.
func (s *stack) read() error {
	resp, err := s.provider().Read(s.t.Context(), p.ReadRequest{ID: s.id, Urn: s.urn, Inputs: s.inputs, Properties: s.state})
	if err == nil {
		s.id, s.inputs, s.state, s.unfinished = resp.ID, resp.Inputs, resp.Properties, false
	}
	assert.Empty(s.t, s.mcpd.Requests(mcpdtest.Create, mcpdtest.Update, mcpdtest.Delete, mcpdtest.Infer), "a refresh only reads")
	return err
}

func (s *stack) destroy() error {
	return s.provider().Delete(s.t.Context(), p.DeleteRequest{ID: s.id, Urn: s.urn, Properties: s.state, OldInputs: s.inputs})
}

func (s *stack) get(path string) any { return plain(flatten(s.state)[path]) }

// holds asserts the models of the default rows, in mcpd and in the state.
func (s *stack) holds(fastModel, heavyModel string) {
	s.t.Helper()
	assert.Equal(s.t, []any{fastModel, heavyModel}, []any{s.mcpd.Row(fast).Model, s.mcpd.Row(heavy).Model}, "in mcpd")
	assert.Equal(s.t, []any{fastModel, heavyModel}, []any{s.get("fast.model"), s.get("heavy.model")}, "in the state")
}

// inClear is all that anyone can read without the stack's key.
func (s *stack) inClear() string {
	state, err := json.Marshal([]any{s.id, shown(s.inputs), shown(s.state)})
	require.NoError(s.t, err)
	return string(state) + s.output() + strings.Join(slices.Concat(s.told, s.logged), "\n")
}

// doc is a resource's properties by path, such as "fast.model".
type doc map[string]property.Value

func flatten(m property.Map) doc {
	d := doc{}
	for key, v := range m.All {
		if d[key] = v; key == "fast" || key == "heavy" {
			for member, inner := range members(v).All {
				d[key+"."+member] = inner
			}
		}
	}
	return d
}

func (d doc) text(path string) string { return text(d[path]) }
func (d doc) flag(path string) bool   { return decode[bool](d[path]).V }

func (s *stack) ids() props { ids, _ := s.get("ids").(props); return ids }

func isTrial(name string) bool { return strings.HasPrefix(name, mcpd.TrialPrefix) }

// realWrites is the last run's writes, but for those to trial rows.
func (s *stack) realWrites() []string {
	return slices.DeleteFunc(s.mcpd.Writes(), func(write string) bool { return strings.Contains(write, " "+mcpd.TrialPrefix) })
}

func (s *stack) trialRows() []mcpdtest.Row {
	return slices.DeleteFunc(s.mcpd.Rows(), func(row mcpdtest.Row) bool { return !isTrial(row.Name) })
}

// kill runs an up that stops dead at a request: mcpd hears nothing more, and the state is not saved.
func (s *stack) kill(program props, at mcpdtest.Fault) {
	s.t.Helper()
	id, inputs, state, unfinished := s.id, s.inputs, s.state, s.unfinished
	dead := mcpdtest.Fault{Status: http.StatusTeapot}
	at.Times, at.Status, at.Do = 1, dead.Status, func() { s.mcpd.Inject(dead) }
	s.mcpd.Inject(at)
	require.Error(s.t, s.try(s.t.Context(), program))
	s.mcpd.Heal()
	s.id, s.inputs, s.state, s.unfinished = id, inputs, state, unfinished
}
