VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# The race detector needs a C compiler on Linux. Without one the tests still run.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && echo -race)
BENCH ?= .
PACKAGES ?= ./...

.PHONY: build run cluster test test-full test-clients test-deploy lint apidiff simulate torture mutants bench dist clean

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

# All test packages share the servers that are built here. $(1) is the test target, and $(2) is flags.
servers-for = go build $(2) -buildvcs=false -o bin/$(1)/ ./cmd/incrd ./internal/testing/cmd/faultyincrd

# Most tests wait for timers and other processes, so more of them run at once than there are
# cores. Vetting is left to make lint.
test-with = INCRD_TEST_BINARIES="$(CURDIR)/bin/$@" go test $(1) -vet=off -count=1 -timeout 20m $(ARGS) $(PACKAGES)

test:
	$(call servers-for,test)
	$(call test-with,-short -p 4 -parallel 8)

.PHONY: test-full-servers
test-full-servers:
	$(call servers-for,test-full,$(RACE))

# In Go 1.26 the race detector crashes if two threads fire timers of one synctest bubble at once. It goes by the order
# of events, so it finds races on one thread too. The servers that the tests start keep all cores.
test-full: test-full-servers
	$(call test-with,$(RACE) $(if $(RACE),-cpu 1) -parallel 4)

test-clients:
	go test -tags clients -parallel 3 -vet=off -count=1 -timeout 10m $(ARGS) ./e2e/clients/... ./deploy ./resp/internal/lua

# The tests copy the binary into a guest, so it must be static.
test-deploy:
	deploy/guest/build-guest.sh
	CGO_ENABLED=0 go test -tags deploy -count=1 -timeout 2h ./deploy/guest $(ARGS)
	go test -tags deploy -count=1 -timeout 30m ./e2e -run TestArm64

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet -tags clients,deploy ./...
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
