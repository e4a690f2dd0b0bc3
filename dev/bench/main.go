// Command bench times the product beside its alternatives, and prints ratios from one run. Run it with make bench.
// Its arguments pick sections: calls, swap, chat, serve, features, rows, projects.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/dev/sandbox"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// abort carries the first error out of a measurement, which has no way to go on.
type abort struct{ error }

func must(err error) {
	if err != nil {
		panic(abort{err})
	}
}

type bench struct{ bin, dir string }

func run(asked []string) (err error) {
	defer func() {
		cause := recover()
		if a, ok := cause.(abort); ok {
			err = a.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	root, err := sandbox.Root()
	must(err)
	b := bench{bin: filepath.Join(root, "bin")}
	b.dir, err = os.MkdirTemp("", "mcpctl-bench-")
	must(err)
	defer func() { _ = os.RemoveAll(b.dir) }()

	sections := map[string]func(){"calls": b.calls, "swap": b.swap, "chat": b.chat, "serve": b.serve, "features": b.features, "rows": b.manyRows, "projects": b.projects}
	all := []string{"calls", "swap", "chat", "serve", "features", "rows", "projects"}
	if len(asked) == 0 {
		asked = all
	}
	fmt.Printf("%s/%s, %d cores, %s. Times are medians; the sides of a ratio take turns.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, name := range asked {
		if !slices.Contains(all, name) {
			return fmt.Errorf("expected sections among %v, got %q", all, name)
		}
		sections[name]()
	}
	return nil
}
