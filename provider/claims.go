package provider

import (
	"fmt"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// claims records which resource of the running program declares each row name.
type claims struct {
	mu      sync.Mutex
	by      map[string]resource.URN
	adopted map[string]bool
}

func (c *claims) add(name string, urn resource.URN, adopt bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if name == "" {
		return nil
	}
	if c.by == nil {
		c.by, c.adopted = map[string]resource.URN{}, map[string]bool{}
	}
	// Two resources that adopt one row would undo each other's work on every run, and both report success.
	if other, ok := c.by[name]; ok && other != urn {
		return fmt.Errorf("expected a name of its own, but the resource %q declares the row %q too", other.Name(), name)
	}
	c.by[name], c.adopted[name] = urn, adopt
	return nil
}

func (c *claims) adopts(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.adopted[name]
}
