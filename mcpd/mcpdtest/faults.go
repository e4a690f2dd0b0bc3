package mcpdtest

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"
)

// Op is a kind of request.
type Op string

// The kinds of request.
const (
	List   Op = "list"
	Get    Op = "get"
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
	Infer  Op = "infer"

	ListProjects Op = "list projects"
)

// Request is one entry of the request log.
type Request struct {
	Op Op
	// Row is the name of the row addressed, also when it was addressed by id.
	Row  string
	Body map[string]any
	// Status is 0 until a reply is sent, and stays 0 if none is.
	Status int
}

// Fault makes some requests go wrong. The first fault that matches a request takes it.
type Fault struct {
	Op    Op     // "" for any
	Row   string // "" for any
	Skip  int    // matching requests to let through first
	Times int    // requests to take; 0 for all

	// Do runs first. With nothing below set, the request then goes on as usual.
	Do    func()
	Delay time.Duration
	// Apply carries the request out before the reply is replaced or lost.
	Apply bool

	// Status, with Header and Body, replaces the reply.
	Status int
	Header http.Header
	Body   string
	// Drop closes the connection with no reply. Hang first waits for the client to give up.
	Drop, Hang bool
}

// Inject adds a fault.
func (s *Server) Inject(f Fault) { s.locked(func() { s.faults = append(s.faults, &f) }) }

// Heal removes every fault.
func (s *Server) Heal() { s.locked(func() { s.faults = nil }) }

// LimitRate answers 429, with Retry-After, to each request past the first n of a window.
func (s *Server) LimitRate(n int, window time.Duration) {
	s.locked(func() { s.rate = rateLimit{n: n, window: window} })
}

// Requests returns the log, oldest first: all of it, or only the given kinds.
func (s *Server) Requests(ops ...Op) (log []Request) {
	s.locked(func() {
		for _, r := range s.log {
			if len(ops) == 0 || slices.Contains(ops, r.Op) {
				log = append(log, *r)
			}
		}
	})
	return log
}

// Writes returns the log's creates, updates and deletes, as "update vllm-current".
func (s *Server) Writes() (writes []string) {
	for _, r := range s.Requests(Create, Update, Delete) {
		writes = append(writes, string(r.Op)+" "+r.Row)
	}
	return writes
}

// ClearLog empties the log.
func (s *Server) ClearLog() { s.locked(func() { s.log = nil }) }

// faultFor returns the fault that takes the request, or the zero Fault.
func (s *Server) faultFor(r *Request) Fault {
	for i, f := range s.faults {
		if f.Op != "" && f.Op != r.Op || f.Row != "" && f.Row != r.Row {
			continue
		}
		if f.Skip > 0 {
			f.Skip--
			continue
		}
		if f.Times--; f.Times == 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
		}
		return *f
	}
	return Fault{}
}

// serve runs the request under the fault and returns the reply to send.
func (f Fault) serve(r *http.Request, carryOut func() reply) reply {
	if f.Do != nil {
		f.Do()
	}
	pause(r, f.Delay)
	if f.Status == 0 && !f.Drop && !f.Hang {
		return carryOut()
	}
	if f.Apply {
		carryOut().send(httptest.NewRecorder())
	}
	if f.Hang {
		<-r.Context().Done()
	}
	if f.Drop || f.Hang {
		panic(http.ErrAbortHandler)
	}
	return reply{status: f.Status, header: f.Header, body: f.Body}
}

func pause(r *http.Request, d time.Duration) {
	if d > 0 {
		_, _ = io.Copy(io.Discard, r.Body) // a server notices that the client has left only after the body
		select {
		case <-time.After(d):
		case <-r.Context().Done():
		}
	}
}

type rateLimit struct {
	n, used int
	window  time.Duration
	ends    time.Time
}

// wait counts a request, and returns the seconds to wait if it is one too many.
func (l *rateLimit) wait() int {
	if l.n == 0 {
		return 0
	}
	now := time.Now()
	if !now.Before(l.ends) {
		l.used, l.ends = 0, now.Add(l.window)
	}
	if l.used++; l.used <= l.n {
		return 0
	}
	return int(math.Ceil(l.ends.Sub(now).Seconds()))
}
