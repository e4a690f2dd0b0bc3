// Command generate writes schema.json and the SDKs from the provider's types, and the PrometheusRule from
// deploy/alerts.yaml. Run it with make generate.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	p "github.com/pulumi/pulumi-go-provider"
	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/provider"
)

const tool = "make generate"

func main() {
	files, err := generate(context.Background(), os.DirFS("."))
	for _, dir := range []string{"go", "nodejs", "python"} {
		if err == nil {
			err = os.RemoveAll(filepath.Join("sdk", dir))
		}
	}
	for path, content := range files {
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, content, 0o600))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

// generate returns every generated file, by its path in the checkout.
func generate(ctx context.Context, checkout fs.FS) (map[string][]byte, error) {
	spec, err := p.GetSchema(ctx, provider.Name, version.Version, provider.New())
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(spec, "", "  ")
	if err != nil {
		return nil, err
	}
	rules, err := fs.ReadFile(checkout, "deploy/alerts.yaml")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"cmd/pulumi-resource-mcpctl/schema.json": append(text, '\n'), "deploy/prometheusrule.yaml": prometheusRule(rules)}

	loader := schema.NewNullLoader()
	for language, write := range map[string]func(*schema.Package) (map[string][]byte, error){
		"go": func(pkg *schema.Package) (map[string][]byte, error) { return gogen.GeneratePackage(tool, pkg, nil) },
		"nodejs": func(pkg *schema.Package) (map[string][]byte, error) {
			return nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
		},
		"python": func(pkg *schema.Package) (map[string][]byte, error) {
			return python.GeneratePackage(tool, pkg, nil, nil)
		},
	} {
		pkg, err := schema.ImportSpec(spec, nil, loader, schema.ValidationOptions{})
		if err != nil {
			return nil, err
		}
		sdk, err := write(pkg)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", language, err)
		}
		for path, content := range sdk {
			files["sdk/"+language+"/"+path] = content
		}
	}
	return files, nil
}

// prometheusRule wraps a rules file for Prometheus Operator.
func prometheusRule(rules []byte) []byte {
	const head = `# Written by make generate from alerts.yaml. Edit that file, not this one.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mcpctl-tiers
  labels: {app.kubernetes.io/name: mcpctl-tiers}
spec:
`
	return append([]byte(head), regexp.MustCompile(`(?m)^.`).ReplaceAll(rules, []byte("  $0"))...)
}
