package machine

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"testing"
)

func TestConfineHoldsOldThreadsAndNewOnes(t *testing.T) {
	if os.Getenv("INFER_TEST_CONFINED") == "" { // it cannot be undone, so it gets a process of its own
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "INFER_TEST_CONFINED=1")
		output, err := child.CombinedOutput()
		if err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	if Confine([]int{-1}) == nil {
		t.Error("it accepts a list without a usable CPU")
	}
	want, confined := AllowedCPUs()[:1], make(chan struct{})
	var threads, locked sync.WaitGroup
	startThreads := func() {
		for range 4 {
			locked.Add(1)
			threads.Go(func() {
				runtime.LockOSThread()
				locked.Done()
				<-confined
				if !slices.Equal(AllowedCPUs(), want) {
					t.Errorf("a thread may run on %v, want %v", AllowedCPUs(), want)
				}
			})
		}
		locked.Wait()
	}
	startThreads()
	err := Confine(want)
	if err != nil {
		t.Error(err)
	}
	startThreads()
	close(confined)
	threads.Wait()
}
