//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// numberAfter finds the number on the line of a page that starts with a name.
func numberAfter(page []byte, name string) (int, error) {
	match := regexp.MustCompile(`(?m)^` + name + `:?\s+(\d+)`).FindSubmatch(page)
	if match == nil {
		return 0, fmt.Errorf("%s is missing", name)
	}
	return strconv.Atoi(string(match[1]))
}

// status reads one of the sizes that Linux keeps of the server.
func (s *server) status(name string) (bytes int, _ error) {
	page, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	kibibytes, err := numberAfter(page, name)
	return kibibytes << 10, err
}

// capMemory makes the server's allocations fail beyond so much more than it has, and returns its resident size.
func (s *server) capMemory(more int) (resident int, _ error) {
	// The limit counts what is mapped, touched or not, and so needs some room over a cap on what is resident.
	const untouched = 256 << 20
	mapped, mappedErr := s.status("VmData")
	resident, residentErr := s.status("VmRSS")
	limit := uint64(mapped + more + untouched)
	limitErr := unix.Prlimit(s.process.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}, nil)
	return resident, errors.Join(mappedErr, residentErr, limitErr)
}

// cpuTime is what the server has used so far.
func (s *server) cpuTime() (time.Duration, error) {
	const scheduled = 2 // the kind of a process's clock, as clock_getcpuclockid makes its id
	var used unix.Timespec
	err := unix.ClockGettime(int32(^s.process.Process.Pid<<3|scheduled), &used)
	return time.Duration(used.Nano()).Round(time.Millisecond), err
}
