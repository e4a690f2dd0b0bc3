//go:build unix

package tests

import (
	"bytes"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

// upUntil runs an up, and signals its process group, as a terminal does, when a request that matches arrives.
func (e engine) upUntil(at mcpdtest.Fault, signal syscall.Signal) string {
	arrived := make(chan struct{}, 2)
	at.Hang, at.Do = true, func() { arrived <- struct{}{} }
	e.Mcpd.Inject(at)
	defer e.Mcpd.Heal()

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

func TestCtrlCAndCustomTimeoutsUndo(t *testing.T) {
	e := deployed(t)
	e.llm("llm", "servedModel: "+newFast, "")
	out := e.upUntil(mcpdtest.Fault{Op: mcpdtest.Infer, Row: heavy}, syscall.SIGINT)
	assert.Contains(t, out, "mcpd is as it was before this run")
	e.holds(oldFast, oldHeavy)

	e.Mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Hang: true})
	e.llm("llm", "servedModel: "+newFast, "customTimeouts: {update: 2s}")
	assert.Contains(t, e.UpFails(), "customTimeouts ran out")
	e.holds(oldFast, oldHeavy)
}

func TestTheUpAfterAKillConverges(t *testing.T) {
	for when, at := range map[string]mcpdtest.Fault{
		"between the writes": {Op: mcpdtest.Update, Row: heavy}, "during the probe": {Op: mcpdtest.Infer, Row: heavy},
	} {
		for _, models := range [][2]string{{oldFast, oldHeavy}, {newFast, newHeavy}} {
			t.Run(when+", then "+models[0], func(t *testing.T) {
				e := deployed(t)
				e.llm("llm", "servedModel: "+newFast, "")
				e.upUntil(at, syscall.SIGKILL)
				require.Equal(t, newFast, e.Mcpd.Row(fast).Model, "nothing was undone")

				e.Pulumi("cancel", "--yes") // frees the backend's lock
				e.Mcpd.ClearLog()
				e.llm("llm", "servedModel: "+models[0], "")
				e.Up()
				e.holds(models[0], models[1])
				assert.GreaterOrEqual(t, len(e.Mcpd.Requests(mcpdtest.Infer)), 2)
			})
		}
	}
}
