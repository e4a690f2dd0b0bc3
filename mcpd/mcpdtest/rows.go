package mcpdtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Row is a row as mcpd sends it.
type Row struct {
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Type        string         `json:"type"`
	Model       string         `json:"model"`
	URL         string         `json:"url"`
	Tier        string         `json:"tier"`
	Description string         `json:"description"`
	APIKeyRef   *KeyRef        `json:"apiKeyRef"`
	PoolName    *string        `json:"poolName"`
	ExtraConfig map[string]any `json:"extraConfig"`
	Kind        string         `json:"kind,omitempty"`
	Status      string         `json:"status,omitempty"`
	Visibility  string         `json:"visibility"`
	// Version counts the writes to the row, from 1.
	Version int `json:"version"`

	// Hidden keeps the row from every token's view.
	Hidden bool `json:"-"`
	// InUse makes the row one that an agent uses, which cannot be deleted.
	InUse bool `json:"-"`
}

// KeyRef names one key of a Secret.
type KeyRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// Put stores a row under a new id, as another user would, in place of any row of that name.
// Kind and Status are sent as given, and left out when empty.
func (s *Server) Put(row Row) Row {
	s.locked(func() {
		s.remove(row.Name)
		row = s.insert(row)
	})
	return row
}

// SkipIDs leaves out the next n ids. They count up from 1, so without it two stand-ins give out the same ones, as
// two real servers never would.
func (s *Server) SkipIDs(n int) { s.locked(func() { s.made += n }) }

// Edit changes a row by hand, and reports whether there is one.
func (s *Server) Edit(name string, edit func(*Row)) (found bool) {
	s.locked(func() {
		var row *Row
		if row, found = s.byName[name]; found {
			*row = row.clone()
			edit(row)
			row.Name = name
			row.Version++
		}
	})
	return found
}

// Remove deletes a row by hand.
func (s *Server) Remove(name string) { s.locked(func() { s.remove(name) }) }

// Row returns the named row, or the zero Row if there is none.
func (s *Server) Row(name string) (row Row) {
	s.locked(func() {
		if found, ok := s.byName[name]; ok {
			row = found.clone()
		}
	})
	return row
}

// Rows returns every row, hidden ones too, oldest first.
func (s *Server) Rows() (rows []Row) {
	s.locked(func() {
		for _, row := range s.rows {
			rows = append(rows, row.clone())
		}
	})
	return rows
}

// Models maps each row's name to its model.
func (s *Server) Models() map[string]string {
	models := map[string]string{}
	for _, row := range s.Rows() {
		models[row.Name] = row.Model
	}
	return models
}

func (s *Server) insert(row Row) Row {
	s.made++
	row = row.clone()
	row.ID, row.Version, row.Visibility = fmt.Sprintf("cm%023d", s.made), 1, cmp.Or(row.Visibility, "public")
	row.Type = cmp.Or(row.Type, "openai")
	s.rows, s.byName[row.Name] = append(s.rows, &row), &row
	return row.clone()
}

func (s *Server) remove(name string) {
	if row, ok := s.byName[name]; ok {
		s.rows = slices.DeleteFunc(s.rows, func(r *Row) bool { return r == row })
		delete(s.byName, name)
	}
}

func (s *Server) find(idOrName string) *Row {
	if row, ok := s.byName[idOrName]; ok {
		return row
	}
	if i := slices.IndexFunc(s.rows, func(r *Row) bool { return r.ID == idOrName }); i >= 0 {
		return s.rows[i]
	}
	return nil
}

func (r *Row) clone() Row {
	row := *r
	row.ExtraConfig = map[string]any{}
	maps.Copy(row.ExtraConfig, r.ExtraConfig)
	if r.APIKeyRef != nil {
		ref := *r.APIKeyRef
		row.APIKeyRef = &ref
	}
	if r.PoolName != nil {
		pool := *r.PoolName
		row.PoolName = &pool
	}
	return row
}
