// Package mcpdtest is a stand-in for mcpd and a model gateway, over real loopback HTTP, for testing stacks and
// services. It shares no type with the client, so that a mistake in one cannot hide in the other.
package mcpdtest

import (
	"cmp"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"time"
)

// Permission is something that a token may do.
type Permission string

// The permissions. None includes another.
const (
	View Permission = "view:llms"
	Edit Permission = "edit:llms"
	Run  Permission = "run:llms"

	ViewProjects Permission = "view:projects"
)

// Reading settles each point on which the real mcpd's behaviour is not known.
type Reading struct {
	CreateStatus, UpdateStatus, DeleteStatus int // 200, 201 or 204; a 204 has no body
	InUseStatus                              int // for deleting a row that an agent uses
	HiddenStatus                             int // for addressing a row that the token may not view
	TypeUpdatable                            bool
	MergeExtraConfig                         bool
	NullClearsURL                            bool // and then "" is refused; otherwise the reverse
	IgnoreRequestModel                       bool // an inference uses the row's model, although the request names another
	UnsetIsEmptyText                         bool // a project's unset llmProvider or llmModel is "", and not null
	RefusalInStream                          bool // a backend's refusal of a streamed request arrives as an error event inside a 200
}

// Likely is the reading that mcpd's public descriptions suggest.
func Likely() Reading {
	return Reading{CreateStatus: 201, UpdateStatus: 200, DeleteStatus: 204, InUseStatus: 409, HiddenStatus: 403}
}

// Other differs from Likely on every point.
func Other() Reading {
	return Reading{
		CreateStatus: 204, UpdateStatus: 204, DeleteStatus: 200, InUseStatus: 500, HiddenStatus: 404,
		TypeUpdatable: true, MergeExtraConfig: true, NullClearsURL: true, IgnoreRequestModel: true, UnsetIsEmptyText: true,
		RefusalInStream: true,
	}
}

// Server is the stand-in mcpd. Its methods are safe for concurrent use.
type Server struct {
	// URL is the address to give as mcpdUrl. It is empty for a server from [Unstarted].
	URL string
	// Token has every permission.
	Token string
	// Gateway answers for each row, whatever its url says, unless [Server.Route] sends that url elsewhere.
	Gateway *Gateway

	mux *http.ServeMux

	mu       sync.Mutex
	listener *httptest.Server
	reading  Reading
	rows     []*Row
	byName   map[string]*Row
	projects map[string]Project
	made     int
	tokens   map[string][]Permission
	secrets  map[KeyRef]string
	backends map[string]http.Handler
	faults   []*Fault
	log      []*Request
	rate     rateLimit
}

// Unstarted returns a stand-in that listens nowhere. Use it as an [http.Handler] or an [http.RoundTripper].
// It follows [Likely], or [Other] when MCPDTEST_READING=other is in the environment.
func Unstarted() *Server {
	s := &Server{
		Token: "stand-in-token-0123456789", Gateway: &Gateway{}, reading: Likely(), byName: map[string]*Row{},
		tokens: map[string][]Permission{}, secrets: map[KeyRef]string{}, backends: map[string]http.Handler{}, projects: map[string]Project{},
	}
	if os.Getenv("MCPDTEST_READING") == "other" {
		s.reading = Other()
	}
	s.tokens[s.Token] = []Permission{View, Edit, Run, ViewProjects}
	s.mux = s.routes()
	return s
}

// Start returns a stand-in on a free loopback port, with its gateway on another, serving these models.
func Start(models ...string) *Server {
	s := Unstarted()
	s.listener = httptest.NewServer(s)
	s.URL = s.listener.URL
	s.Gateway.listener = httptest.NewServer(s.Gateway)
	s.Gateway.URL = s.Gateway.listener.URL
	s.Gateway.Serve(models...)
	return s
}

// New is Start for a test, which closes the stand-in when it ends.
func New(t interface{ Cleanup(func()) }, models ...string) *Server {
	s := Start(models...)
	t.Cleanup(s.Close)
	return s
}

// Close stops mcpd and the gateway.
func (s *Server) Close() {
	s.Stop()
	shut(s.Gateway.listener)
}

// Stop takes mcpd down, breaking its connections. It keeps its rows.
func (s *Server) Stop() {
	s.mu.Lock()
	listener := s.listener
	s.listener = nil
	s.mu.Unlock()
	shut(listener)
}

// Restart brings mcpd up again on the same port.
func (s *Server) Restart() error {
	s.Stop()
	port, err := net.Listen("tcp", s.URL[len("http://"):])
	if err != nil {
		return err
	}
	listener := &httptest.Server{Listener: port, Config: &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}}
	listener.Start()
	s.locked(func() { s.listener = listener })
	return nil
}

func shut(server *httptest.Server) {
	if server != nil {
		_ = server.Config.Close() // Close alone would wait for a request that hangs
		server.Close()
	}
}

// RoundTrip serves a request with no network, as code under testing/synctest needs.
func (s *Server) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	defer func() {
		if cause := recover(); cause == any(http.ErrAbortHandler) {
			resp, err = nil, cmp.Or(r.Context().Err(), net.ErrClosed)
		} else if cause != nil {
			panic(cause)
		}
	}()
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, r)
	return reply.Result(), r.Context().Err()
}

// SetReading changes how the stand-in behaves where the real mcpd's behaviour is not known.
func (s *Server) SetReading(r Reading) { s.locked(func() { s.reading = r }) }

// Grant gives a token exactly these permissions. With none, the token is no longer known.
func (s *Server) Grant(token string, permissions ...Permission) {
	s.locked(func() { s.tokens[token] = slices.Clone(permissions) })
}

// SetSecret stores one key of an mcpd Secret, for a row's apiKeyRef to name.
func (s *Server) SetSecret(name, key, value string) {
	s.locked(func() { s.secrets[KeyRef{name, key}] = value })
}

// DeleteSecret removes a Secret and, as mcpd does, unlinks the rows that used it.
func (s *Server) DeleteSecret(name string) {
	s.locked(func() {
		for ref := range s.secrets {
			if ref.Name == name {
				delete(s.secrets, ref)
			}
		}
		for _, row := range s.rows {
			if row.APIKeyRef != nil && row.APIKeyRef.Name == name {
				row.APIKeyRef = nil
			}
		}
	})
}

// Route has the rows with this url answered by backend, such as another Gateway or a proxy to a real one.
// With nil, nothing listens there. The stand-in never dials a row's url itself.
func (s *Server) Route(url string, backend http.Handler) {
	s.locked(func() { s.backends[url] = backend })
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}
