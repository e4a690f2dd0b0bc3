package mcpdtest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// reply is an answer not yet sent. A string body is sent as it is, and any other as JSON.
type reply struct {
	status int
	header http.Header
	body   any
	// relay, if set, writes the reply in place of the above. It runs without the lock, since a model may be slow.
	relay func(http.ResponseWriter)
}

func refuse(status int, format string, args ...any) reply {
	return reply{status: status, body: object{"error": fmt.Sprintf(format, args...)}}
}

func (r reply) send(w http.ResponseWriter) {
	if r.relay != nil {
		r.relay(w)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	if text, ok := r.body.(string); ok {
		_, _ = io.WriteString(w, text)
	} else if r.status != http.StatusNoContent {
		_ = json.NewEncoder(w).Encode(r.body)
	}
}

// call is one request to a route.
type call struct {
	*http.Request
	target string
	body   object
}

// ServeHTTP serves mcpd's API.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		reply{status: http.StatusOK, body: object{"status": "ok"}}.send(w)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(http.StatusNotFound, "Route %s:%s not found", r.Method, r.URL.Path).send(w)
	})
	mux.Handle("GET /api/v1/llms", s.route(List, View, s.list))
	mux.Handle("GET /api/v1/llms/{target}", s.route(Get, View, s.get))
	mux.Handle("POST /api/v1/llms", s.route(Create, Edit, s.create))
	mux.Handle("PUT /api/v1/llms/{target}", s.route(Update, Edit, s.update))
	mux.Handle("DELETE /api/v1/llms/{target}", s.route(Delete, Edit, s.delete))
	mux.Handle("POST /api/v1/llms/{target}/infer", s.route(Infer, Run, s.infer))
	mux.Handle("GET /api/v1/projects", s.route(ListProjects, ViewProjects, s.listProjects))
	return mux
}

// route logs a request and applies faults. It runs handle, with the lock held, if the request is admitted.
func (s *Server) route(op Op, needs Permission, handle func(call) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: r, target: r.PathValue("target")}
		text, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(text, &c.body) // admit refuses a body that is not an object
		entry := &Request{Op: op, Row: c.target, Body: c.body}
		var fault Fault
		s.locked(func() {
			if op == Create {
				entry.Row, _ = c.body["name"].(string)
			} else if c.target != "" && s.find(c.target) != nil {
				entry.Row = s.find(c.target).Name
			}
			s.log = append(s.log, entry)
			fault = s.faultFor(entry)
		})
		answer := fault.serve(r, func() (answer reply) {
			s.locked(func() {
				if answer = s.admit(c, needs); answer.status == 0 {
					answer = handle(c)
				}
			})
			return answer
		})
		if answer.relay == nil {
			s.locked(func() { entry.Status = answer.status })
			answer.send(w)
			return
		}
		answer.send(&relayed{to: w, header: http.Header{}, began: func(status int) { s.locked(func() { entry.Status = status }) }})
	}
}

func (s *Server) admit(c call, needs Permission) reply {
	if seconds := s.rate.wait(); seconds > 0 {
		limited := refuse(http.StatusTooManyRequests, "Rate limit exceeded")
		limited.header = http.Header{"Retry-After": {strconv.Itoa(seconds)}}
		return limited
	}
	token, bearer := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
	hasBody := c.Method == http.MethodPost || c.Method == http.MethodPut
	switch contentType := c.Header.Get("Content-Type"); {
	case !bearer || len(s.tokens[token]) == 0:
		return refuse(http.StatusUnauthorized, "Invalid or missing token")
	case strings.HasPrefix(token, "mcpctl_pat_") || !slices.Contains(s.tokens[token], needs):
		return refuse(http.StatusForbidden, "Forbidden")
	case hasBody && (c.body == nil || !strings.HasPrefix(contentType, "application/json")):
		return refuse(http.StatusBadRequest, "Body must be a JSON object")
	case c.Method == http.MethodDelete && contentType != "":
		return refuse(http.StatusBadRequest, "Body cannot be empty when content-type is set")
	}
	return reply{}
}

// addressed finds the row of a request. allowed says whether this route takes that form of address.
func (s *Server) addressed(c call, allowed func(*Row) bool) (*Row, reply) {
	row := s.find(c.target)
	switch {
	case row == nil || !allowed(row):
		return nil, refuse(http.StatusNotFound, "Llm not found: %s", c.target)
	case row.Hidden:
		return nil, refuse(s.reading.HiddenStatus, "%s", http.StatusText(s.reading.HiddenStatus))
	}
	return row, reply{}
}

func (c call) byID(row *Row) bool   { return row.ID == c.target }
func (c call) byName(row *Row) bool { return row.Name == c.target }

func (s *Server) list(call) reply {
	rows := make([]Row, 0, len(s.rows))
	for _, row := range s.rows {
		if !row.Hidden {
			rows = append(rows, *row) // a stored row's maps are replaced, never changed
		}
	}
	return reply{status: http.StatusOK, body: rows}
}

func (s *Server) get(c call) reply {
	row, refusal := s.addressed(c, func(*Row) bool { return true })
	if row == nil {
		return refusal
	}
	return reply{status: http.StatusOK, body: *row}
}

func (s *Server) delete(c call) reply {
	row, refusal := s.addressed(c, c.byID)
	switch {
	case row == nil:
		return refusal
	case row.InUse && s.reading.InUseStatus == http.StatusInternalServerError:
		return refuse(s.reading.InUseStatus, "Internal server error")
	case row.InUse:
		return refuse(s.reading.InUseStatus, "Llm %s is in use", row.Name)
	}
	s.remove(row.Name)
	return reply{status: s.reading.DeleteStatus, body: object{"deleted": true}}
}
