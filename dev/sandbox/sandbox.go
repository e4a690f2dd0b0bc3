// Package sandbox runs the real Pulumi CLI offline, in a folder of its own, for the demo, the tests and the benchmarks.
package sandbox

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
)

// Sandbox is a home folder, a file backend and a project folder. It touches nothing outside them.
type Sandbox struct {
	// Bin is the checkout's bin folder.
	Bin string
	// Home stands in for the user's home, and holds Pulumi's.
	Home string
	// Project is where commands run.
	Project string
	// Env is added to the environment of each command.
	Env map[string]string
}

// Root returns the top folder of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "PulumiPlugin.yaml")); missing == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("the working directory is not inside the checkout"), err)
}

// New makes a sandbox in dir, with the plugin that is in bin installed.
func New(dir, bin string) (*Sandbox, error) {
	s := &Sandbox{Bin: bin, Home: filepath.Join(dir, "home"), Project: filepath.Join(dir, "project")}
	backend, temp := filepath.Join(dir, "state"), filepath.Join(dir, "tmp")
	s.Env = map[string]string{
		"HOME": s.Home, "TMPDIR": temp, "PULUMI_HOME": filepath.Join(s.Home, ".pulumi"), "PULUMI_BACKEND_URL": "file://" + backend,
		"PULUMI_CONFIG_PASSPHRASE": "sandbox", "PULUMI_SKIP_UPDATE_CHECK": "true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true", "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
	}
	const plugin = "pulumi-resource-mcpctl"
	return s, errors.Join(
		os.MkdirAll(s.Project, 0o750), os.MkdirAll(backend, 0o750), os.MkdirAll(temp, 0o750), os.MkdirAll(s.PluginDir(), 0o750),
		os.Symlink(filepath.Join(bin, plugin), filepath.Join(s.PluginDir(), plugin)),
	)
}

// PluginDir is where the plugin is installed.
func (s *Sandbox) PluginDir() string {
	return filepath.Join(s.Env["PULUMI_HOME"], "plugins", "resource-mcpctl-v"+version.Version)
}

// Environ is this process's environment with Env in force, and with the user's own Pulumi and mcpd settings blanked.
func (s *Sandbox) Environ() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "PULUMI_") || strings.HasPrefix(name, "MCPD_") || strings.HasPrefix(name, "MCPCTL_") {
			value = ""
		}
		env[name] = value
	}
	maps.Copy(env, s.Env)
	return env
}

// Command prepares a program of the bin folder or, if there is none of that name, of the PATH.
func (s *Sandbox) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if path, err := exec.LookPath(filepath.Join(s.Bin, program)); err == nil {
		program = path
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.Project
	for name, value := range s.Environ() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// UseNodePrograms makes the programs that make node-programs builds ready to run, and returns the script that runs one.
func (s *Sandbox) UseNodePrograms() (string, error) {
	programs := filepath.Join(s.Bin, "..", "dist", "programs")
	s.Env["PULUMI_IGNORE_AMBIENT_PLUGINS"] = "" // the host of dynamic providers is found on the PATH
	// Not the bin folder itself, where the plugin would be found before the installed one.
	cli := filepath.Join(s.Home, "bin")
	s.Env["PATH"] = strings.Join([]string{cli, programs, os.Getenv("PATH")}, string(os.PathListSeparator))
	return filepath.Join(programs, "bin", "up.js"), errors.Join(
		os.MkdirAll(cli, 0o750), os.Symlink(filepath.Join(s.Bin, "pulumi"), filepath.Join(cli, "pulumi")),
		os.Symlink(filepath.Join(programs, "node_modules"), filepath.Join(s.Project, "node_modules")),
		s.Write("Pulumi.yaml", "name: llm-target\nruntime: nodejs\n"),
	)
}

// Write puts a file in the project folder.
func (s *Sandbox) Write(name, text string) error {
	return os.WriteFile(filepath.Join(s.Project, name), []byte(text), 0o600)
}
