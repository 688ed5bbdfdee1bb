VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# The race detector needs a C compiler on Linux. Without one the tests still run.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && echo -race)
BENCH ?= .

.PHONY: build run cluster test test-full test-clients lint apidiff simulate torture mutants bench dist clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)" -o bin/incrd ./cmd/incrd

# This founds ./incrd-data if that is missing, and only for a node that stands alone on it.
run: build
ifeq ($(wildcard incrd-data)$(findstring --data,$(ARGS))$(findstring --join,$(ARGS))$(INCRD_DATA)$(INCRD_JOIN),)
	bin/incrd init --data incrd-data
endif
	exec bin/incrd serve $(ARGS)

cluster: build
	exec bin/incrd dev $(ARGS)

# $(1) is flags for both the build and the tests, and $(2) for the tests alone.
# All test packages share the servers that are built here. Most tests wait for timers and other
# processes, so more of them run at once than there are cores. Vetting is left to make lint.
define test-with
go build $(1) -buildvcs=false -o bin/$@/ ./cmd/incrd ./internal/testing/cmd/faultyincrd
INCRD_TEST_BINARIES="$(CURDIR)/bin/$@" go test $(1) $(2) -vet=off -count=1 -timeout 20m $(ARGS) ./...
endef

test:
	$(call test-with,,-short -p 4 -parallel 8)

test-full:
	$(call test-with,$(RACE),-parallel 4)

test-clients:
	go test -tags clients -count=1 -timeout 10m ./e2e/clients/... ./resp/internal/lua

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet -tags clients ./...
	GOOS=darwin go build -gcflags='all=-N -l -dwarf=false' ./...
	golangci-lint run

apidiff:
	scripts/apidiff.sh

simulate:
	go test ./internal/testing/simulation -v -run Schedules -timeout 2h -schedules 100000 $(ARGS)

torture:
	go run ./internal/testing/cmd/torture $(ARGS)

mutants:
	go run ./internal/testing/cmd/mutants $(ARGS)

bench:
	scripts/bench-peers.sh
	cd internal/testing/bench && go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h $(ARGS)

dist:
	VERSION=$(VERSION) scripts/dist.sh

clean:
	rm -rf bin dist
