//go:build unix

package tests

import (
	"bytes"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

// upUntil runs an up, and signals its process group, as a terminal does, when the request that hold waits for arrives.
func (e engine) upUntil(hold func(arrived func()) (release func()), signal syscall.Signal) string {
	arrived := make(chan struct{}, 2)
	defer hold(func() { arrived <- struct{}{} })()

	var out bytes.Buffer
	cmd := e.Command(e.t.Context(), "pulumi", enginetest.UpArgs()...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &out, &out, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(e.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		require.Fail(e.t, "the request never came", "%v\n%s", err, &out)
	case <-arrived:
	}
	if signal == syscall.SIGKILL {
		// Plugins have process groups of their own. The engine is frozen first, so that it cannot record their end.
		require.NoError(e.t, cmd.Process.Signal(syscall.SIGSTOP))
		e.Run("pkill", "-KILL", "-P", strconv.Itoa(cmd.Process.Pid))
	}
	require.NoError(e.t, syscall.Kill(-cmd.Process.Pid, signal))
	require.Error(e.t, <-ended)
	return out.String()
}

func TestCtrlCAndCustomTimeoutsMoveNothing(t *testing.T) {
	e := deployed(t)
	defer e.NoCallFails()()
	e.llm("llm", "servedModel: "+newFast, "")
	assert.Contains(t, e.upUntil(e.duringTheProbe, syscall.SIGINT), "This run changed no row")
	e.holds(oldFast, oldHeavy)

	e.Mcpd.Gateway.Set(newHeavy, mcpdtest.Model{Dead: true})
	e.llm("llm", "servedModel: "+newFast, "customTimeouts: {update: 2s}")
	assert.Contains(t, e.UpFails(), "customTimeouts ran out")
	e.holds(oldFast, oldHeavy)
	assert.Empty(t, e.RealWrites())
}

// duringTheProbe holds up the new heavy model, which only the trial calls.
func (e engine) duringTheProbe(arrived func()) (release func()) {
	reply := func(string) string { arrived(); return "an answer" }
	e.Mcpd.Gateway.Set(newHeavy, mcpdtest.Model{Reply: reply, Delay: time.Hour})
	return func() { e.Mcpd.Gateway.Set(newHeavy, mcpdtest.Model{}) }
}

func (e engine) betweenTheWrites(arrived func()) (release func()) {
	e.Mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Row: heavy, Hang: true, Do: arrived})
	return e.Mcpd.Heal
}

func TestTheUpAfterAKillConverges(t *testing.T) {
	for when, hold := range map[string]func(engine, func()) func(){"between the writes": engine.betweenTheWrites, "during the probe": engine.duringTheProbe} {
		for _, models := range [][2]string{{oldFast, oldHeavy}, {newFast, newHeavy}} {
			t.Run(when+", then "+models[0], func(t *testing.T) {
				e := deployed(t)
				defer e.NoCallFails()()
				e.llm("llm", "servedModel: "+newFast, "")
				e.upUntil(func(arrived func()) func() { return hold(e, arrived) }, syscall.SIGKILL)
				require.Greater(t, len(e.Mcpd.Rows()), 2, "nothing was cleaned up")

				e.Pulumi("cancel", "--yes") // frees the backend's lock
				e.llm("llm", "servedModel: "+models[0], "")
				assert.Contains(t, e.Up(), "answered: ")
				e.holds(models[0], models[1])
			})
		}
	}
}
