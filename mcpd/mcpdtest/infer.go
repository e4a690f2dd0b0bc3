package mcpdtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
)

func (s *Server) infer(c call) reply {
	row, refusal := s.addressed(c, c.byName)
	if row == nil {
		return refusal
	}
	if messages, _ := c.body["messages"].([]any); len(messages) == 0 {
		return refuse(http.StatusBadRequest, "messages is required")
	}
	if row.Kind == "virtual" && row.Status != "" && row.Status != "active" {
		return refuse(http.StatusServiceUnavailable, "Virtual Llm %s is offline", row.Name)
	}
	if row.Type == "gemini-cli" {
		return refuse(http.StatusBadGateway, "Adapter failure")
	}
	body := object{"model": row.Model}
	if maps.Copy(body, c.body); s.reading.IgnoreRequestModel {
		body["model"] = row.Model
	}
	backend, request, refusal := s.forward(c, row, http.MethodPost, "/v1/chat/completions", body)
	if backend == nil {
		return refusal
	}
	if s.reading.RefusalInStream && c.body["stream"] == true {
		backend = refusingInStream(backend)
	}
	return reply{relay: func(w http.ResponseWriter) { backend.ServeHTTP(w, request) }}
}

// refusingInStream sends the backend's refusal as the only event of a 200. Any other reply is passed on as it comes.
func refusingInStream(backend http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusal, through := httptest.NewRecorder(), &relayed{to: w, header: http.Header{}}
		through.began = func(status int) {
			if status >= http.StatusBadRequest {
				through.to = refusal
			}
		}
		if backend.ServeHTTP(through, r); refusal.Code != http.StatusOK {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = fmt.Fprintf(w, "event: error\ndata: %s\n\n", strings.ReplaceAll(refusal.Body.String(), "\n", ""))
		}
	})
}

// forward prepares a request to the row's backend, with the row's key.
func (s *Server) forward(c call, row *Row, method, path string, body object) (http.Handler, *http.Request, reply) {
	text, _ := json.Marshal(body)
	request := httptest.NewRequestWithContext(c.Context(), method, path, bytes.NewReader(text))
	request.Header.Set("Content-Type", "application/json")
	if row.APIKeyRef != nil {
		key, ok := s.secrets[*row.APIKeyRef]
		if !ok {
			return nil, nil, refuse(http.StatusInternalServerError, "Failed to resolve API key")
		}
		request.Header.Set("Authorization", "Bearer "+key)
	}
	backend, routed := s.backends[strings.TrimSuffix(row.URL, "/v1")]
	if !routed {
		backend = s.Gateway
	}
	return backend, request, refuse(http.StatusBadGateway, "Adapter failure: fetch failed")
}

// relayed passes a backend's reply on as it comes: its status, its type and its body, but no other header.
type relayed struct {
	to     http.ResponseWriter
	header http.Header
	began  func(status int) // nil once called
}

func (r *relayed) Header() http.Header { return r.header }

func (r *relayed) WriteHeader(status int) {
	if r.began != nil {
		r.began(status)
		r.began = nil
		r.to.Header()["Content-Type"] = r.header["Content-Type"]
		r.to.WriteHeader(status)
	}
}

func (r *relayed) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.to.Write(p)
}

func (r *relayed) Flush() {
	r.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(r.to).Flush() // fails only if the client has left
}
