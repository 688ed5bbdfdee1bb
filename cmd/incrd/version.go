package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/incrd/incrd/fsm/dataformat"
)

// version is set by the linker in release builds.
var version string

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("incrd %s (data format %d, %s, %s/%s)\n", currentVersion(), dataformat.Newest(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
