package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// serve compares mcpctl-tiers serve with a model alias in a real LiteLLM. Each is timed against a direct call to
// what it forwards to: mcpd for serve, and the model's server for LiteLLM. The model answers at once.
func (b bench) serve() {
	l := b.lab(3)
	l.mcpd.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: models[0]})
	type object = map[string]any
	config, err := json.Marshal(object{
		"model_list":       []object{{"model_name": "fast", "litellm_params": object{"model": "hosted_vllm/" + models[0], "api_base": l.mcpd.Gateway.URL + "/v1"}}},
		"general_settings": object{"master_key": l.mcpd.Token},
	})
	must(err)
	must(l.Write("litellm.yaml", string(config)))
	l.Env["CONFIG_FILE_PATH"], l.Env["MCPCTL_TIERS_API_KEY"] = "litellm.yaml", l.mcpd.Token // the key that post sends

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ourPort, theirPort := freePort(), freePort()
	ours := l.Command(ctx, cli, "serve", "--listen", "127.0.0.1:"+ourPort)
	theirs := l.Command(ctx, filepath.Join(b.bin, "..", ".conda", "litellm", "bin", "litellm-proxy"), theirPort)
	defer startServer(ours, ourPort)()
	defer startServer(theirs, theirPort)()

	fmt.Printf("\nThe time that serve adds, against a model alias in LiteLLM (goal: 0.10x, and 0.10x of its memory)\n")
	const row = "  %-28s %10s %10s %7.3fx\n"
	fmt.Printf("  %-28s %10s %10s\n", "", "serve", "LiteLLM")
	for _, c := range []struct {
		what, prompt string
		rounds       int
	}{{"short", shortPrompt, 501}, {"1 MiB", longPrompt, 101}} {
		for _, stream := range []bool{false, true} {
			post := func(url, model string) side {
				chat := object{"messages": mcpd.Prompt(c.prompt).Messages, "stream": stream}
				if model != "" {
					chat["model"] = model
				}
				return l.post(http.DefaultClient, url, chat)
			}
			const path = "/v1/chat/completions"
			times := takeTurns(c.rounds,
				post(l.mcpd.URL+"/api/v1/llms/vllm-current/infer", ""), post("http://127.0.0.1:"+ourPort+path, "fast"),
				post(l.mcpd.Gateway.URL+path, models[0]), post("http://127.0.0.1:"+theirPort+path, "fast"))
			we, they := added(times[1], times[0]), added(times[3], times[2])
			fmt.Printf(row, c.what+", "+timedPart[stream], we.Round(time.Microsecond), they.Round(time.Microsecond), float64(we)/float64(they))
		}
		we, they := peakKiB(fmt.Sprint("/proc/", ours.Process.Pid)), peakKiB(fmt.Sprint("/proc/", theirs.Process.Pid))
		fmt.Printf(row, c.what+", peak memory", megabytes(we), megabytes(they), float64(we)/float64(they))
	}
}

func freePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer func() { _ = listener.Close() }()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// startServer returns once the server accepts connections.
func startServer(cmd *exec.Cmd, port string) (stop func()) {
	must(cmd.Start())
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			must(conn.Close())
			return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		} else if time.Now().After(giveUp) {
			must(fmt.Errorf("%s did not start: %w", cmd.Path, err))
		}
	}
}
