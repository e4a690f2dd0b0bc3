// Package claims records which resource of the running program declares each row.
//
// Pulumi starts one plugin process for each provider of a program, another for each provider that only the old state
// still uses, and all of them again after the preview. So the processes of one run share their claims as files.
package claims

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	// PhaseDir is the folder that the plugins of one preview, or of one update, share.
	// RunDir takes a preview's claims on to the update that follows it.
	PhaseDir, RunDir string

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

// Moving is a row, by name, that this run will put on another model or backend.
func Moving(mcpd, name string) Key { return key("moving", mcpd, name) }

// Unseen stands for every row. Once a step has failed, the engine tells the provider nothing of the resources that
// depend on it, or gives it unknown names, though the program still declares them.
var Unseen = key()

// Add records a claim. It returns the claim that stands, which is an earlier one if another resource has any.
// A folder that cannot be written is no error here, since only a delete depends on it. See Shared.
func (b *Book) Add(k Key, claim Claim) Claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, ok := b.find(k); ok && earlier.URN != claim.URN {
		return earlier
	}
	if b.own == nil {
		b.own = map[Key]Claim{}
	}
	b.own[k] = claim
	text, _ := json.Marshal(claim) // strings and bools
	for _, dir := range b.dirs() {
		_ = write(dir, k, text)
	}
	return claim
}

func write(dir string, k Key, text []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, string(k)), text, 0o600)
}

func (b *Book) dirs() []string {
	return slices.DeleteFunc([]string{b.PhaseDir, b.RunDir}, func(dir string) bool { return dir == "" })
}

// Shared returns an error if claims cannot be written, in which case the other plugins' claims are missing too.
func (b *Book) Shared() error {
	for _, dir := range b.dirs() {
		k := key(rand.Text())
		if err := write(dir, k, []byte("{}")); err != nil {
			return fmt.Errorf("the run's providers cannot share their row names: %w", err)
		}
		_ = os.Remove(filepath.Join(dir, string(k)))
	}
	return nil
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
	if claim, ok = b.own[k]; ok {
		return claim, true
	}
	for _, dir := range b.dirs() {
		if text, err := os.ReadFile(filepath.Join(dir, string(k))); err == nil && json.Unmarshal(text, &claim) == nil {
			return claim, true
		}
	}
	return Claim{}, false
}

// Close takes this process's claims out of the folders, and removes each folder after its last claim.
// What stays is never read again, since the next run has other folders.
func (b *Book) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, dir := range b.dirs() {
		for k, claim := range b.own {
			if !claim.Preview || dir != b.RunDir {
				_ = os.Remove(filepath.Join(dir, string(k)))
			}
		}
		_ = os.Remove(dir)
	}
}
