package claims

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Dirs returns the folders of a Book, for a plugin that was started with these arguments.
func Dirs(args []string) (phase, run string) {
	dir := func(parts ...string) string {
		return filepath.Join(os.TempDir(), "pulumi-mcpctl-"+string(key(append(parts, strconv.Itoa(os.Getuid()))...)[:16]))
	}
	// The last argument is the engine's address. It is the same for every plugin of one phase, however each was started.
	if len(args) > 0 {
		phase = dir(args[len(args)-1])
	}
	// A container can give each run the same process id, so the time at which the engine began counts too.
	engine := engineID()
	return phase, dir(engine, stat(engine, startTime))
}

// engineID is the id of Pulumi's process. Pulumi starts each plugin as the leader of a process group, so that is the
// leader's parent, also when the leader is a script that runs this program. Only Linux tells; elsewhere it is our own parent.
func engineID() string {
	if id := stat(stat("self", groupID), parentID); id != "" {
		return id
	}
	return strconv.Itoa(os.Getppid())
}

// The fields of /proc/ID/stat, counted from the one after the program's name.
const (
	parentID  = 1
	groupID   = 2
	startTime = 19
)

// stat returns one field of a process's status, or "".
func stat(process string, field int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%s/stat", process))
	if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); process != "" && field < len(fields) {
		return fields[field]
	}
	return ""
}
