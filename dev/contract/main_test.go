//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// TestMain lets the test binary act as the program, with no pauses.
func TestMain(m *testing.M) {
	if os.Getenv("CONTRACT_AS_PROGRAM") != "" {
		pause = 0
		main()
	}
	m.Run()
}

// user is someone with a real mcpd, which a stand-in plays. Nothing of the test's own environment reaches a command.
type user struct {
	*homelab
	program, home string
	env           []string
}

func newUser(t *testing.T) *user {
	program, err := os.Executable()
	require.NoError(t, err)
	home := t.TempDir()
	return &user{furnish(t, mcpdtest.New(t)), program, home, []string{"CONTRACT_AS_PROGRAM=1", "HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH")}}
}

func (u *user) setVariables() { u.env = append(u.env, "MCPD_URL="+u.URL, "MCPD_TOKEN="+u.Token) }

func (u *user) logIn() {
	require.NoError(u.t, os.Mkdir(filepath.Join(u.home, ".mcpctl"), 0o700))
	require.NoError(u.t, os.WriteFile(filepath.Join(u.home, ".mcpctl", "credentials"), fmt.Appendf(nil, `{"mcpdUrl":%q,"token":%q}`, u.URL, u.Token), 0o600))
}

func (u *user) command(program string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, out := exec.CommandContext(u.t.Context(), program, args...), new(bytes.Buffer)
	cmd.Env, cmd.Stdout, cmd.Stderr = u.env, out, out
	return cmd, out
}

func TestASignalEndsTheRunAfterTheCleanup(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		u := newUser(t)
		u.setVariables()
		cmd, out := u.command(u.program)
		started := make(chan struct{})
		send := func() { <-started; assert.NoError(t, cmd.Process.Signal(signal)) }
		u.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Hang: true, Do: send})
		u.Inject(mcpdtest.Fault{Op: mcpdtest.Delete, Skip: 1, Times: 1, Do: send}) // a second one, during the cleanup
		require.NoError(t, cmd.Start())
		close(started)
		assert.Error(t, cmd.Wait())
		u.output = out.String()
		assert.Equal(t, incomplete, cmd.ProcessState.ExitCode(), u.output)
		assert.Equal(t, finding{unclear, "the run was interrupted"}, u.finding("infer"))
		u.assertClean()
	}
}

func TestWithNoMcpdNothingIsTried(t *testing.T) {
	u := newUser(t)
	cmd, out := u.command(u.program)
	assert.Error(t, cmd.Run())
	assert.Equal(t, incomplete, cmd.ProcessState.ExitCode())
	assert.Contains(t, out.String(), "Nothing was tried: mcpd's address is not set")
}

// Here go is a script that runs this program for every test, as if each test used whatever mcpd it can find.
func TestOnlyMakeTestMcpdReachesTheCallersMcpd(t *testing.T) {
	for name, arrange := range map[string]func(*user) (arguments []string){
		"the login":        func(u *user) []string { u.logIn(); return nil },
		"the variables":    func(u *user) []string { u.setVariables(); return nil },
		"make's arguments": func(u *user) []string { return []string{"MCPD_URL=" + u.URL, "MCPD_TOKEN=" + u.Token} },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			script := fmt.Sprintf("#!/bin/sh\ncase \" $* \" in *' test '*|' run ./dev/contract ') %q;; esac\nexit 0\n", u.program)
			require.NoError(t, os.WriteFile(filepath.Join(u.home, "go"), []byte(script), 0o700))
			arguments := append(arrange(u), "-C", "../..", "-o", "tools", "-o", "build")

			cmd, out := u.command("make", append(arguments, "test")...)
			require.NoError(t, cmd.Run(), out)
			assert.Contains(t, out.String(), "Nothing was tried: MCPD_URL")
			assert.Empty(t, u.Requests())

			cmd, out = u.command("make", append(arguments, "test-mcpd")...)
			require.NoError(t, cmd.Run(), out)
			assert.Contains(t, out.String(), "PASSED")
			assert.NotEmpty(t, u.Requests())
		})
	}
}
