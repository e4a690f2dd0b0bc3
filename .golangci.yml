version: "2"
run:
  build-tags: [node, python, install, live]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nolintlint, revive, testifylint, unconvert, usestdlibvars]
  settings:
    testifylint:
      disable: [require-error]
  exclusions:
    paths: [^sdk/, node_modules]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mcpctl/pulumi-mcpctl]
  exclusions:
    paths: [^sdk/, node_modules]
