// Package claims records which resource of the running program declares each row name.
//
// Pulumi starts one plugin process for each provider of a program, and another for each provider that only the old
// state still uses. So the processes of one run share their claims as files in a folder.
package claims

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// Claim is one resource's hold on a name.
type Claim struct {
	URN string
	// Resource is the name in that URN.
	Resource string
	Adopts   bool
	// Unseen is set when the claim is on every name, for resources that the provider cannot see.
	Unseen bool
}

// Book holds the claims of one run. It is safe for concurrent use, and the zero Book shares with no other process.
type Book struct {
	// Dir is the folder that the processes of the run share.
	Dir string

	mu  sync.Mutex
	own map[string]Claim
}

// key shows no name, since one may be secret.
func key(mcpd, name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(mcpd+" "+name))) }

// Add records a claim on a row name of the mcpd at this address. It returns the claim that stands, which is an
// earlier one if there is any.
func (b *Book) Add(mcpd, name string, claim Claim) (Claim, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	k := key(mcpd, name)
	if earlier, ok := b.find(k); ok && earlier.URN != claim.URN {
		return earlier, nil
	}
	if b.own == nil {
		b.own = map[string]Claim{}
	}
	if b.own[k] = claim; b.Dir == "" {
		return claim, nil
	}
	text, _ := json.Marshal(claim) // strings and bools
	return claim, errors.Join(os.MkdirAll(b.Dir, 0o700), os.WriteFile(filepath.Join(b.Dir, k), text, 0o600))
}

// AddUnseen claims every name. Once a step has failed, the engine tells the provider nothing of the resources that
// depend on it, or gives it unknown names, though the program still declares them.
func (b *Book) AddUnseen(resource string) error {
	_, err := b.Add("", "", Claim{Resource: resource, Unseen: true})
	return err
}

// On returns the claim on a name, if there is one.
func (b *Book) On(mcpd, name string) (Claim, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if claim, ok := b.find(key(mcpd, name)); ok {
		return claim, true
	}
	return b.find(key("", ""))
}

func (b *Book) find(k string) (claim Claim, ok bool) {
	if claim, ok = b.own[k]; ok || b.Dir == "" {
		return claim, ok
	}
	text, err := os.ReadFile(filepath.Join(b.Dir, k))
	return claim, err == nil && json.Unmarshal(text, &claim) == nil
}

// Close takes this process's claims out of the folder, and removes the folder after the last.
func (b *Book) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for k := range b.own {
		_ = os.Remove(filepath.Join(b.Dir, k)) // what stays is never read again: the next run has another folder
	}
	_ = os.Remove(b.Dir)
}
