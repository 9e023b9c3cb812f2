//go:build !linux

package parallel

type affinity struct{}

func allowedCPUs() []int { return nil }

func bindThread(int) affinity { return affinity{} }

func unbindThread(affinity) {}

func yieldCPU() {}

func moveAwayFrom([]member) {}

func currentCPU() int32 { return unknownCPU }
