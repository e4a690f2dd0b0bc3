//go:build live && unix

package tests

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// conda is a program that make conda-tools has installed.
func conda(t *testing.T, folder, program string) string {
	path, err := filepath.Abs(filepath.Join("..", ".conda", folder, "bin", program))
	require.NoError(t, err)
	require.FileExists(t, path, "run make conda-tools")
	return path
}

// start runs a server until stop is called or the test ends, and waits for ready to answer.
func start(t *testing.T, cmd *exec.Cmd, ready string) (stop func()) {
	cmd.Env = append(cmd.Environ(), "HOME="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with its children
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	eventually(t, func() bool { return get(ready) != "" }, "%s does not answer", ready)
	return stop
}

// eventually has a limit only so that a failure ends.
func eventually(t *testing.T, condition func() bool, format string, args ...any) {
	t.Helper()
	require.Eventuallyf(t, condition, 3*time.Minute, 100*time.Millisecond, format, args...)
}

// get returns the body of a 200, or "".
func get(address string) string {
	resp, err := http.Get(address)
	if err != nil {
		return ""
	}
	defer func() { _ = resp.Body.Close() }()
	if body, err := io.ReadAll(resp.Body); err == nil && resp.StatusCode == http.StatusOK {
		return string(body)
	}
	return ""
}

func proxyTo(t *testing.T, address string) http.Handler {
	target, err := url.Parse(address)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	// A server may close an idle connection just as it is reused, which would fail a call for no fault of the model.
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	return proxy
}

// port is a loopback port that refuses connections until it is opened, as a vLLM does while it loads. It stays
// bound meanwhile, so that nothing else can take it.
type port struct {
	t      *testing.T
	number int
	socket *os.File
	server *http.Server
}

func closedPort(t *testing.T) *port {
	p := &port{t: t}
	p.bind()
	t.Cleanup(p.free)
	return p
}

// freePort is for a server that opens its port itself.
func freePort(t *testing.T) *port {
	p := closedPort(t)
	p.free()
	return p
}

func (p *port) bind() {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	require.NoError(p.t, err)
	p.socket = os.NewFile(uintptr(fd), "socket")
	require.NoError(p.t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	require.NoError(p.t, syscall.Bind(fd, &syscall.SockaddrInet4{Port: p.number, Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	require.NoError(p.t, err)
	p.number = bound.(*syscall.SockaddrInet4).Port
}

func (p *port) host() string { return fmt.Sprint("127.0.0.1:", p.number) }
func (p *port) url() string  { return "http://" + p.host() }

func (p *port) open(backend http.Handler) {
	require.NoError(p.t, syscall.Listen(int(p.socket.Fd()), 128))
	listener, err := net.FileListener(p.socket)
	require.NoError(p.t, err)
	require.NoError(p.t, p.socket.Close())
	server := &http.Server{Handler: backend, ReadHeaderTimeout: time.Minute}
	p.server = server
	go func() { _ = server.Serve(listener) }()
}

func (p *port) close() { p.free(); p.bind() }

func (p *port) free() {
	if _ = p.socket.Close(); p.server != nil {
		_ = p.server.Close()
	}
}

// startLlama runs a real llama.cpp that serves exactly these models.
func startLlama(t *testing.T, at *port, models ...string) (stop func()) {
	return startRouter(t, at, len(models), models...)
}

// startRouter is startLlama for a server that holds this many of the models at a time.
func startRouter(t *testing.T, at *port, slots int, models ...string) (stop func()) {
	dir := t.TempDir()
	for _, model := range models {
		require.NoError(t, os.WriteFile(filepath.Join(dir, model+".gguf"), tinyModel(capable), 0o600))
	}
	return start(t, llamaServer(t, at, "--models-dir", dir, "--models-max", fmt.Sprint(slots)), at.url()+"/v1/models")
}

// llamaServer takes the last value of a flag that is given twice.
func llamaServer(t *testing.T, at *port, flags ...string) *exec.Cmd {
	always := []string{"--offline", "--host", "127.0.0.1", "--port", fmt.Sprint(at.number), "--threads", "1"}
	return exec.Command(conda(t, "tools", "llama-server"), append(always, flags...)...)
}

// llamaWith runs a real llama.cpp that answers with one model, whatever name a request has.
func llamaWith(t *testing.T, model []byte, flags ...string) http.Handler {
	at := freePort(t)
	start(t, llamaServer(t, at, append(flags, "--model", tempFile(t, model))...), at.url()+"/health")
	return proxyTo(t, at.url())
}

// ollama is a real Ollama, which has no model at first.
type ollama struct {
	t  *testing.T
	at *port
}

func startOllama(t *testing.T) ollama {
	o := ollama{t, freePort(t)}
	start(t, o.command("serve"), o.at.url()+"/api/version")
	return o
}

func (o ollama) command(args ...string) *exec.Cmd {
	cmd := exec.Command(conda(o.t, "ollama", "ollama"), args...)
	cmd.Env = append(os.Environ(), "OLLAMA_HOST="+o.at.host(), "OLLAMA_NO_CLOUD=1", "OLLAMA_MODELS="+o.t.TempDir(), "HOME="+o.t.TempDir())
	return cmd
}

// serving adds both routes of a family, with this prompt template and context length.
func (o ollama) serving(family string, model []byte, template string, context int) http.Handler {
	modelfile := tempFile(o.t, fmt.Appendf(nil, "FROM %s\nTEMPLATE \"\"\"%s\"\"\"\nPARAMETER num_ctx %d\nPARAMETER num_thread 1\n",
		tempFile(o.t, model), template, context))
	for _, name := range []string{family + "-flash", family + "-think"} {
		out, err := o.command("create", name, "--file", modelfile).CombinedOutput()
		require.NoError(o.t, err, "%s", out)
	}
	return proxyTo(o.t, o.at.url())
}

func tempFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
