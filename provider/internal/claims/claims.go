// Package claims records which resource of the running program declares each row.
//
// Pulumi starts one plugin process for each provider of a program, another for each provider that only the old state
// still uses, and all of them again after the preview. So the processes of one run share their claims as files.
package claims

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Claim is one resource's hold on a row.
type Claim struct {
	URN string
	// Resource is the name in that URN.
	Resource string
	Adopts   bool
	// Preview marks a claim that outlives its process, for the update that follows. That update may delete the row
	// before it gets to the resource, or never get to it.
	Preview bool
}

// Book holds the claims of one run. It is safe for concurrent use, and the zero Book shares with no other process.
type Book struct {
	// Dir is the folder that the processes of the run share.
	Dir string

	mu  sync.Mutex
	own map[Key]Claim
}

// Key names what is claimed. It shows no name, since one may be secret.
type Key string

func key(parts ...string) Key {
	return Key(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))))
}

// Name is a row name of the mcpd at this address.
func Name(mcpd, name string) Key { return key("name", mcpd, name) }

// Row is a live row, at whichever address it is reached.
func Row(name, id string) Key { return key("row", name, id) }

// Unseen stands for every row. Once a step has failed, the engine tells the provider nothing of the resources that
// depend on it, or gives it unknown names, though the program still declares them.
var Unseen = key()

// Add records a claim. It returns the claim that stands, which is an earlier one if another resource has any.
func (b *Book) Add(k Key, claim Claim) (Claim, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, ok := b.find(k); ok && earlier.URN != claim.URN {
		return earlier, nil
	}
	if b.own == nil {
		b.own = map[Key]Claim{}
	}
	if b.own[k] = claim; b.Dir == "" {
		return claim, nil
	}
	text, _ := json.Marshal(claim) // strings and bools
	if err := errors.Join(os.MkdirAll(b.Dir, 0o700), os.WriteFile(filepath.Join(b.Dir, string(k)), text, 0o600)); err != nil {
		return claim, fmt.Errorf("cannot share the row names with the run's other providers: %w", err)
	}
	return claim, nil
}

// On returns the first of these that is claimed.
func (b *Book) On(keys ...Key) (Claim, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, k := range keys {
		if claim, ok := b.find(k); ok {
			return claim, true
		}
	}
	return Claim{}, false
}

func (b *Book) find(k Key) (claim Claim, ok bool) {
	if claim, ok = b.own[k]; ok || b.Dir == "" {
		return claim, ok
	}
	text, err := os.ReadFile(filepath.Join(b.Dir, string(k)))
	return claim, err == nil && json.Unmarshal(text, &claim) == nil
}

// Close takes this process's claims out of the folder, and removes the folder after the last.
func (b *Book) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for k, claim := range b.own {
		if !claim.Preview {
			_ = os.Remove(filepath.Join(b.Dir, string(k))) // what stays is never read again: the next run has another folder
		}
	}
	_ = os.Remove(b.Dir)
}

// RunDir returns the folder for the run that started this process. Where a container gives each run the same
// process id, Linux also tells when that process began.
func RunDir() string {
	began := ""
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", os.Getppid()))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 19 {
		began = fields[19]
	}
	return filepath.Join(os.TempDir(), "pulumi-mcpctl-"+string(key(fmt.Sprint(os.Getuid(), os.Getppid()), began)[:16]))
}
