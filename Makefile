VERSION   := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' internal/version/version.go)
HOST      := $(shell go env GOHOSTOS)-$(shell go env GOHOSTARCH)
PLATFORMS ?= $(HOST)
PULUMI    ?= $(or $(shell command -v pulumi),bin/pulumi)
PROGRAMS  := pulumi-resource-mcpctl mcpctl-tiers
MODULES   := . mcpd resolver examples/llm-target
CONDA     := $(CURDIR)/.conda
NPM_INSTALL := npm install --no-audit --no-fund --loglevel=error

.PHONY: build tools conda-tools demo test test-node test-python test-clients test-install test-live test-trained test-mcpd bench lint lint-workflow generate sdk-node node-programs python-programs client-programs dist dist-all install clean
.NOTPARALLEL:

build:
	go build -o bin/ ./cmd/...

tools: bin/pulumi bin/pulumi-language-yaml

conda-tools: $(CONDA)/tools/done $(CONDA)/ollama/done $(CONDA)/litellm/bin/litellm-proxy

demo: tools build
	go run ./dev/demo

# A test that forgets to name its stand-in gets an error from these, and not the caller's own mcpd or login.
OFFLINE := test test-node test-python test-clients test-install test-live test-trained
$(OFFLINE): override export MCPD_URL := not-for-tests
$(OFFLINE): override export MCPD_TOKEN := not-for-tests

test: tools build
	set -e; for module in $(MODULES); do go -C $$module test -race -count=1 -timeout 30m ./...; done
	go -C sdk build ./...

# These need more than Go, or take long: Node and npm, git, micromamba, or Prometheus.
test-node: tools node-programs
	node --test dist/programs/bin/example.test.js
	go test -race -count=1 -timeout 30m -tags node -run Node ./tests

test-python: tools python-programs
	go test -race -count=1 -timeout 30m -tags python -run Python ./tests

test-clients: tools client-programs
	go -C tests/clients test -race -count=1 -timeout 30m ./...

test-install: tools
	go test -race -count=1 -timeout 30m -tags install -run Install ./tests

test-live: tools conda-tools
	go test -race -count=1 -timeout 30m -tags live -run Live ./tests

# The only target that uses a real mcpd: the one in MCPD_URL or the login. See docs/mcpd.md.
test-mcpd:
	go run ./dev/contract

# Downloads a model of 700 MB, and runs it on the CPU. The hf client comes with LiteLLM.
test-trained: tools conda-tools
	$(CONDA)/litellm/bin/hf download ibm-granite/granite-4.0-350m config.json tokenizer.json chat_template.jinja model.safetensors \
	  --local-dir dist/granite-4.0-350m
	go test -race -count=1 -timeout 90m -tags live -run Trained -v ./tests

bench: tools build node-programs $(CONDA)/litellm/bin/litellm-proxy
	go build -o bin/pulumi-resource-noop ./dev/noop
	go run ./dev/bench $(BENCH)

# The SDK is generated, so it is type-checked and not linted.
lint: bin/golangci-lint
	set -e; for module in $(MODULES) tests/clients sdk; do go -C $$module vet -tags node,python,install,live ./...; go -C $$module mod tidy -diff; done
	set -e; for module in $(MODULES) tests/clients; do (cd $$module && $(CURDIR)/bin/golangci-lint run); done

lint-workflow: $(CONDA)/tools/done
	$(CONDA)/tools/bin/actionlint

generate:
	go run ./dev/generate

sdk-node:
	rm -rf dist/nodejs && mkdir -p dist && cp -R sdk/nodejs dist/nodejs
	cd dist/nodejs && $(NPM_INSTALL) && npm run build && cp package.json README.md bin/
	cd dist/nodejs/bin && npm pack --silent --pack-destination ../..

# The TypeScript example and the test programs, type-checked against the packed SDK.
# --ignore-scripts stops @pulumi/kubernetes from downloading its plugin, which the mocks do not need.
node-programs: sdk-node
	rm -rf dist/programs && cp -R examples/llm-target-ts dist/programs && cp tests/node/* dist/programs
	cd dist/programs && $(NPM_INSTALL) --ignore-scripts ../mcpctl-pulumi-$(VERSION).tgz @modelcontextprotocol/client@2.6.0 && npx tsc

# The Python example and the program that runs it, type-checked against the installed SDK.
# pip writes build files into the folder that it installs from, so it gets a copy.
python-programs: $(CONDA)/tools/done
	rm -rf dist/python && mkdir -p dist && cp -R sdk/python dist/python
	$(CONDA)/tools/bin/python -m venv dist/venv
	dist/venv/bin/pip install --quiet -r tests/python/requirements.txt dist/python
	dist/venv/bin/mypy --strict --cache-dir dist/venv/mypy examples/llm-target-py/__main__.py tests/python/up.py

# The programs that call serve with OpenAI's Python and TypeScript packages, type-checked.
client-programs: $(CONDA)/tools/done
	mkdir -p dist/clients && cp $(addprefix tests/clients/,client.py requirements.txt client.ts package.json tsconfig.json) dist/clients
	cd dist/clients && $(NPM_INSTALL) && npx tsc
	cd dist/clients && $(CONDA)/tools/bin/python -m venv venv && venv/bin/pip install --quiet -r requirements.txt && venv/bin/mypy --strict client.py

dist:
	@mkdir -p dist
	@set -e; for platform in $(PLATFORMS); do for program in $(PROGRAMS); do \
	  archive=dist/$$program-v$(VERSION)-$$platform.tar.gz; echo $$archive; rm -rf dist/stage; \
	  CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -ldflags '-s -w' -o dist/stage/ ./cmd/$$program; \
	  tar -czf $$archive -C dist/stage $$(ls dist/stage); \
	done; done; rm -rf dist/stage
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *-v$(VERSION)-*.tar.gz > checksums.txt

dist-all:
	$(MAKE) dist PLATFORMS="$(foreach os,linux darwin windows,$(os)-amd64 $(os)-arm64)"

install: dist $(filter bin/pulumi,$(PULUMI))
	$(PULUMI) plugin install resource mcpctl $(VERSION) --reinstall --file dist/pulumi-resource-mcpctl-v$(VERSION)-$(HOST).tar.gz
	go install ./cmd/mcpctl-tiers

clean:
	rm -rf bin dist $(CONDA)

bin/pulumi: tools/pulumi/go.mod
	@echo "Building the Pulumi CLI. The first build takes several minutes."
	cd tools/pulumi && go build -o ../../$@ -ldflags "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$$(go list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3)" github.com/pulumi/pulumi/pkg/v3/cmd/pulumi
	@touch $@

bin/pulumi-language-yaml: tools/yaml/go.mod
	cd tools/yaml && go build -o ../../$@ github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml
	@touch $@

bin/golangci-lint: tools/lint/go.mod
	cd tools/lint && go build -o ../../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@

$(CONDA)/tools/done:
	micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge \
	  'llama.cpp=*=cpu*' actionlint python pip setuptools
	@touch $@

$(CONDA)/ollama/done:
	micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge 'ollama=0.24.*=cpu*'
	@touch $@

$(CONDA)/litellm/bin/litellm-proxy: .ci/litellm.sh
	.ci/litellm.sh $(CONDA)/litellm
