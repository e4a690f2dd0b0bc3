package mcpdtest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
)

var types = []string{"anthropic", "openai", "deepseek", "vllm", "ollama", "gemini-cli"}

func (s *Server) create(c call) reply {
	// Nobody knows the real default tier, so this one belongs to no tier.
	row := Row{Kind: "public", Status: "active"}
	row.Name, _ = c.body["name"].(string)
	if row.Name == "" {
		return refuse(http.StatusBadRequest, "Validation error: name is required")
	}
	if refusal := s.fill(c, &row, true); refusal.status != 0 {
		return refusal
	}
	if s.byName[row.Name] != nil {
		return refuse(http.StatusConflict, "Llm already exists: %s", row.Name)
	}
	return reply{status: s.reading.CreateStatus, body: s.insert(row)}
}

func (s *Server) update(c call) reply {
	stored, refusal := s.addressed(c, c.byID)
	if stored == nil {
		return refusal
	}
	row := stored.clone()
	if refusal := s.fill(c, &row, false); refusal.status != 0 {
		return refusal
	}
	row.Version++
	*stored = row
	return reply{status: s.reading.UpdateStatus, body: row}
}

// fill checks the body and applies it to the row. It returns the zero reply if all is well.
func (s *Server) fill(c call, row *Row, isNew bool) reply {
	before := row.clone()
	for _, field := range slices.Sorted(maps.Keys(c.body)) {
		if !s.set(row, field, c.body[field], isNew) {
			return refuse(http.StatusBadRequest, "Validation error: %s", field)
		}
	}
	if row.Model == "" || row.Type == "" {
		return refuse(http.StatusBadRequest, "Validation error: type and model are required")
	}
	if !isNew && row.URL == before.URL && reflect.DeepEqual(row.APIKeyRef, before.APIKeyRef) {
		return reply{}
	}
	if row.APIKeyRef == nil {
		return reply{}
	}
	if _, ok := s.secrets[*row.APIKeyRef]; !ok {
		return refuse(http.StatusNotFound, "Secret not found: %s", row.APIKeyRef.Name)
	}
	if backend, request, _ := s.forward(c, row, http.MethodGet, "/v1/models", nil); backend != nil && c.body["_skipAuthCheck"] != true {
		answer := httptest.NewRecorder()
		if backend.ServeHTTP(answer, request); answer.Code == http.StatusUnauthorized || answer.Code == http.StatusForbidden {
			return reply{status: http.StatusUnprocessableEntity, body: object{"error": "Auth check failed: " + answer.Body.String(), "status": answer.Code}}
		}
	}
	return reply{}
}

// set applies one field of a body, and reports whether its value is valid.
func (s *Server) set(row *Row, field string, value any, isNew bool) bool {
	text, isText := value.(string)
	switch field {
	case "name":
		return text == row.Name
	case "_skipAuthCheck":
		return value == true || value == false
	case "visibility":
		row.Visibility = text
		return isNew && (text == "public" || text == "private")
	case "type":
		if isNew || s.reading.TypeUpdatable {
			row.Type = text
		}
		return slices.Contains(types, text)
	case "tier":
		row.Tier = text
		return text == "fast" || text == "heavy"
	case "model":
		row.Model = text
		return isText
	case "description":
		row.Description = text
		return isText
	case "url":
		row.URL = text
		if text == "" {
			return s.reading.NullClearsURL && value == nil || !s.reading.NullClearsURL && isText
		}
		return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
	case "poolName":
		if row.PoolName = nil; isText {
			row.PoolName = &text
		}
		return value == nil || text != ""
	case "apiKeyRef":
		row.APIKeyRef = nil
		encoded, _ := json.Marshal(value)
		return json.Unmarshal(encoded, &row.APIKeyRef) == nil && (value == nil || row.APIKeyRef.Name != "" && row.APIKeyRef.Key != "")
	case "extraConfig":
		config, ok := value.(object)
		if isNew || !s.reading.MergeExtraConfig {
			row.ExtraConfig = object{}
		}
		maps.Copy(row.ExtraConfig, config)
		return ok
	}
	return false
}
