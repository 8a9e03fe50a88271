# `make demo` and `make test` each do all their own set-up.

export PATH := $(CURDIR)/.tools/bin:$(PATH)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: matrix opinion property explore build demo test lint generate check-generated bench leaks servers matrix-reader truth truth-generated clean

build:
	CGO_ENABLED=0 go build -o borescope ./cmd/borescope

demo: build
	$(SUDO) ./borescope demo

test:
	scripts/setup test
	scripts/go-test -count=1 -timeout 18m ./...
	scripts/matrix go1.21 go1.27
	cd web && npm test

lint:
	scripts/setup lint
	golangci-lint run
	cd web && npm run lint
	web/node_modules/.bin/biome ci --error-on-warnings --config-path web e2e/peers/*.js editors
	web/node_modules/.bin/tsc --checkJs --allowJs --strict --noEmit --module nodenext --skipLibCheck \
		--typeRoots e2e/peers/node_modules/@types,web/node_modules/@types --types vscode,node editors/vscode/extension.js

# The BPF object, its C header and the dashboard are committed, so that Go alone builds borescope.
generate:
	scripts/setup generate
	go generate ./...
	cd web && npm run build

check-generated:
	scripts/unchanged-by $(MAKE) generate

bench:
	scripts/setup bench
	scripts/go-test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -timeout 60m ./...

leaks:
	scripts/go-test -count=1 -timeout 60m -v -run LeaveNothing ./agent/internal/engine -cycles 10000

# Server, agent and target on Linux 6.1, in machines whose clocks can be set.
.PHONY: clock-jumps
clock-jumps:
	scripts/setup test
	go test -count=1 -timeout 60m -v -tags slow -run ClockThatJumps ./e2e/qemu

# Caddy, Prometheus, rclone and SeaweedFS, as Debian and conda-forge ship them.
servers:
	scripts/go-test -count=1 -timeout 30m -v -tags servers ./e2e/shipped

# The image under Podman and runc, with their seccomp profiles, against a Kubernetes API server.
.PHONY: containers
containers:
	scripts/setup containers
	scripts/go-test -count=1 -timeout 30m -v -tags podman -run Podman ./e2e/install

# Random signatures, function endings and expressions, many more than in `make test`.
property:
	scripts/go-test -count=1 -timeout 60m -v ./e2e/property -run '^Test' -seed 100 -signatures 10200 -endings 1600 -expressions 3000

# Random chains of functions that make, wrap and pass on errors, many more than in `make test`.
.PHONY: births
births:
	scripts/go-test -count=1 -timeout 60m ./e2e/failures -seeds 50 -plugins
	BORESCOPE_TEST_VARIANT=go1.21 scripts/go-test -count=1 -timeout 60m ./e2e/failures -seeds 10
	BORESCOPE_TEST_VARIANT=go1.27 scripts/go-test -count=1 -timeout 60m ./e2e/failures -seeds 10

# Known types and their conditions beside gRPC, protobuf and other modules, in an old and a new version.
.PHONY: libraries
libraries:
	scripts/go-test -count=1 -timeout 30m -v -tags libraries ./e2e/known -libraries new
	BORESCOPE_TEST_VARIANT=go1.21 scripts/go-test -count=1 -timeout 30m -v -tags libraries ./e2e/known -libraries old

# Line probes beside Delve, in one process.
opinion:
	scripts/setup opinion
	scripts/go-test -count=1 -timeout 30m -v -tags delve ./e2e/opinion

# Captures with every supported compiler and way of building, and on Linux 6.1.
matrix: matrix-reader
	scripts/setup test
	scripts/matrix
	scripts/go-test -count=1 -timeout 90m ./e2e/qemu -all

# The binary reader on Go 1.18 to 1.27, in every way of building.
matrix-reader:
	BORESCOPE_MATRIX=1 scripts/go-test -count=1 -timeout 60m ./internal/gobin

# Stacks beside runtime.Stack's with every supported compiler and way of building, and on arm64; and a long storm.
.PHONY: stacks
stacks:
	scripts/setup test
	go test -count=1 -timeout 60m -v ./internal/look -looks 1000 \
		-variants 'go1.21 go1.22 go1.23 go1.24 go1.25 go1.26 go1.27 go1.21+stripped go1.27+stripped pie noopt external v3 pgo race'
	scripts/go-test -count=1 -timeout 60m -v ./e2e/qemu -run StacksOnArm64 -stacks

explore:
	scripts/go-test -count=1 -timeout 2h -v ./e2e/explore -full

.PHONY: dist check-dist check-clients

# The server and the clients also build where there is no BPF. The flags are dist's, so they share a build cache.
check-clients:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -trimpath -o /dev/null ./cmd/borescope
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -trimpath -o /dev/null ./cmd/borescope

dist:
	scripts/setup dist
	scripts/dist

# What `make dist` made, installed; and its units, under systemd on Debian 12's kernel in QEMU.
check-dist: dist
	scripts/setup test
	BORESCOPE_DIST=$(CURDIR)/dist scripts/go-test -count=1 -timeout 30m -v ./e2e/install

# Line probes beside a copy of the source that records itself: on the packages that the
# analysis was tuned on, and on others.
TRUTH := scripts/go-test -count=1 -timeout 6h -v ./e2e/truth
truth:
	$(TRUTH) -run Packages -full

# The same on 20,000 generated functions, with three compilers, and a slice on arm64.
truth-generated:
	$(TRUTH) -run TestGenerated -seed 100 -functions 10000
	BORESCOPE_TEST_VARIANT=go1.21 $(TRUTH) -run TestGenerated -seed 200 -functions 5000
	BORESCOPE_TEST_VARIANT=go1.27 $(TRUTH) -run TestGenerated -seed 300 -functions 5000
	scripts/go-test -count=1 -timeout 2h -v ./e2e/qemu -run LinesOnArm64 -functions 100

clean:
	rm -rf borescope dist .tools web/node_modules e2e/peers/node_modules
