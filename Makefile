BINARY := bin/proxmox-mcp
BINDIR ?= $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)
OLD_NAMES := proxmox-mcps proxmox-mcps-check-config proxmox-mcps-print-tools nandi-proxmox-mcp
LINTER ?= golangci-lint
RELEASE_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/proxmox-mcp-ci/goreleaser-2.11.2
GORELEASER ?= $(or $(shell command -v goreleaser),$(RELEASE_TOOLS)/bin/goreleaser)

.PHONY: build install demo test soak race mutate lint generate docs dist e2e bench interop new-node

build:
	CGO_ENABLED=0 go build -o $(BINARY) ./cmd/proxmox-mcp

# With LINKS=1 it also answers to the names of the two servers that it replaces.
install:
	CGO_ENABLED=0 GOBIN="$(BINDIR)" go install ./cmd/proxmox-mcp
	$(if $(LINKS),for name in $(OLD_NAMES); do ln -sf proxmox-mcp "$(BINDIR)/$$name"; done)

demo: build
	@$(BINARY) demo

# Tests that compare with Proxmox's own answers also need PROXMOX_REFDATA, and skip without it.
test:
	$(if $(PROXMOX_REFDATA),PROXMOX_REFDATA="$(abspath $(PROXMOX_REFDATA))") go test $(TESTFLAGS) ./...

# All tests under the race detector take too long for CI, so this runs those with concurrency.
race:
	go test -race -skip 'NoOperationPasses|SurvivesAFault|QuestionFits|FitsOneScreen|TitledInPlain|EveryReadTool' ./mcp ./mcp/internal/transport ./internal/store ./sshexec
	go test -race -run 'AtOnce|Twin|SixEverydayJobs|Cancel|Restart' ./mcp/internal/toolset/core ./mcp/internal/toolset/mcps
	go test -race -run 'EndsAtEachStep|Signal|AKilled' ./cmd/proxmox-mcp

# 100,000 mixed calls, after which the heap, goroutines and descriptors must be flat.
soak:
	PROXMOX_SOAK=1 go test -count=1 -v -timeout 1h -run TestSoak ./mcp

# Mutation testing. All of it takes hours, so EVERY=10 tries each tenth mutant.
MUTATE ?= safety internal/plan mcp/internal/gate mcp/internal/runner
EVERY ?= 1
mutate:
	GOBIN=$(CURDIR)/bin go install github.com/go-gremlins/gremlins/cmd/gremlins@v0.6.0
	for package in $(MUTATE); do \
		REAL_GO=$$(command -v go) EVERY=$(EVERY) MUTANT_COUNT=$$(mktemp) GOFLAGS=-trimpath PATH="$(CURDIR)/scripts/mutate:$$PATH" \
			bin/gremlins unleash --workers 1 --timeout-coefficient 100 --output-statuses lc ./$$package || exit; \
	done

lint:
	go vet ./...
	$(LINTER) run ./...

# APIDOC is any number of apidoc.js files or node URLs. See docs/regenerating.md.
generate:
	go run ./scripts/generate -version "$(VERSION)" $(APIDOC)

docs:
	go run ./scripts/reference
	go test ./mcp -run MatchTheirSnapshots -update

# The release to compare with. A checkout without its history leaves that out.
RELEASED := 2b6ff35
RELEASED_BINARY := $(if $(shell git rev-parse -q --verify '$(RELEASED)^{commit}' 2>/dev/null),bin/release/bin/proxmox-mcp)

bin/release/bin/proxmox-mcp:
	mkdir -p bin/release
	git archive $(RELEASED) | tar -x -C bin/release
	$(MAKE) -C bin/release build

# It reads /proc, so it needs Linux. Run it on a quiet machine. PARTS chooses some measures.
bench: build $(RELEASED_BINARY)
	CGO_ENABLED=0 go build -o bin/ ./scripts/bench ./scripts/bench/empty
	@# Memory counts a program's cached pages, which are larger just after it was written. So each is read anew, as after a boot.
	for program in bin/empty $(BINARY) $(RELEASED_BINARY); do sync $$program; dd if=$$program iflag=nocache count=0 status=none; done
	RELEASE=$(RELEASED_BINARY) bin/bench $(BINARY) bin/empty $(PARTS)

dist: $(filter $(RELEASE_TOOLS)/%,$(GORELEASER))
	$(GORELEASER) release --snapshot --clean
	go run ./scripts/bundle

$(RELEASE_TOOLS)/bin/goreleaser:
	@command -v micromamba >/dev/null || { echo "make dist needs GoReleaser 2 on PATH, or micromamba to install it." >&2; exit 1; }
	micromamba create -qy -p "$(RELEASE_TOOLS)" --override-channels -c conda-forge goreleaser=2.11.2

# A read-only check of a real cluster, from the usual settings. It needs PROXMOX_E2E=1.
e2e:
	go test -count=1 -v ./cmd/proxmox-mcp/e2e

# Drives the binary, on the simulator, with MCP clients that others wrote.
interop: scripts/interop/node_modules/.package-lock.json build
	node scripts/interop/main.js $(BINARY)

scripts/interop/node_modules/.package-lock.json: scripts/interop/package.json scripts/interop/package-lock.json | new-node
	cd scripts/interop && npm ci --ignore-scripts --no-audit --no-fund

new-node:
	@node scripts/interop/check-node.js || { echo "make interop needs Node.js 22.19 or newer on PATH." >&2; exit 1; }
