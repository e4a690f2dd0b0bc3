package mcpdtest

import (
	"maps"
	"net/http"
	"slices"
)

// Project is one of mcpd's projects. mcpd does not check that LlmProvider names a row.
type Project struct{ Name, LlmProvider, LlmModel string }

// PutProject stores a project, in place of any project of that name.
func (s *Server) PutProject(p Project) { s.locked(func() { s.projects[p.Name] = p }) }

// RemoveProject deletes a project.
func (s *Server) RemoveProject(name string) { s.locked(func() { delete(s.projects, name) }) }

// Project returns the named project, or the zero Project if there is none.
func (s *Server) Project(name string) (p Project) {
	s.locked(func() { p = s.projects[name] })
	return p
}

func (s *Server) listProjects(call) reply {
	orUnset := func(text string) any {
		if text == "" && !s.reading.UnsetIsEmptyText {
			return nil
		}
		return text
	}
	all := []object{}
	for _, name := range slices.Sorted(maps.Keys(s.projects)) {
		p := s.projects[name]
		all = append(all, object{"name": name, "llmProvider": orUnset(p.LlmProvider), "llmModel": orUnset(p.LlmModel), "gated": true})
	}
	return reply{status: http.StatusOK, body: all}
}
