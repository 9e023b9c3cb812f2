package machine

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Confine keeps every thread of the process, and so every later one, to those of some CPUs that it may use now.
func Confine(cpus []int) error {
	var set unix.CPUSet
	for _, cpu := range AllowedCPUs() {
		if slices.Contains(cpus, cpu) {
			set.Set(cpu)
		}
	}
	if set.Count() == 0 {
		return errors.New("the process may run on none of them")
	}
	// A thread that is not confined yet may start another, so go on until there is no new one.
	confined := map[string]bool{}
	for before := -1; len(confined) > before; {
		before = len(confined)
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			err = unix.SchedSetaffinity(id, &set)
			if err != nil && !errors.Is(err, unix.ESRCH) { // or else it has ended
				return err
			}
			confined[thread.Name()] = true
		}
	}
	return nil
}
