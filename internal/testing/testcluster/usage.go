package testcluster

import (
	"errors"
	"time"

	"github.com/prometheus/procfs"
)

// Usage is what a process has used. Sizes are in bytes.
type Usage struct {
	CPU time.Duration
	// Anonymous is the part of Resident that no file backs, and Data is what CapMemory limits.
	Resident, PeakResident, Anonymous, Data uint64
	// Written counts what it has sent to disks.
	Written uint64
}

// Usage fails if the process has ended, and on other systems than Linux.
func (p *Process) Usage() (Usage, error) {
	proc, err := procfs.NewProc(p.Pid())
	if err != nil {
		return Usage{}, err
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	io, ioErr := proc.IO()
	return Usage{
		CPU:      time.Duration(stat.CPUTime() * float64(time.Second)),
		Resident: status.VmRSS, PeakResident: status.VmHWM, Anonymous: status.RssAnon, Data: status.VmData, Written: io.WriteBytes,
	}, errors.Join(statErr, statusErr, ioErr)
}
