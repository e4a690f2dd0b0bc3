package mcpd

import (
	"context"
	"errors"
)

// Project is one of mcpd's projects, as far as it names rows and models. A field that is not set is "".
type Project struct {
	Name string `json:"name"`
	// LlmProvider is a row's name, or "none". mcpd does not check it.
	LlmProvider string `json:"llmProvider"`
	// LlmModel overrides the model of the project's row.
	LlmModel string `json:"llmModel"`
}

// Projects returns the projects. The token needs view:projects.
func (c *Client) Projects(ctx context.Context) ([]Project, error) {
	return list(ctx, c, "/api/v1/projects", "projects", func(p *Project) error {
		if p.Name == "" {
			return errors.New("a project has no name")
		}
		return nil
	})
}
