package parallel

import (
	"fmt"
	"runtime/debug"

	"github.com/infer/infer/internal/machine"
)

// job is what the members are offered: a loop or a region.
type job interface {
	// prepare comes before a member is offered its part.
	prepare(member int)
	run(member int)
	// abort releases the members that wait for one that has panicked.
	abort()
}

// fanOut is how many members each one starts and waits for. They form a tree, so that no thread's part of a fork grows
// with the team.
const fanOut = 4

// fork runs j on the first count members, waits for them and releases the team. With takeOver, whoever offered a part
// does it if its member has not started yet, so that the job never waits for a thread to wake up.
func (t *Team) fork(j job, count int, takeOver bool) {
	defer t.busy.Unlock()
	if t.jobs%jobsPerLook == 0 || t.members[count-1].parked.Load() {
		t.keepApart(0)
	}
	t.job, t.jobs, t.count, t.takeOver = j, t.jobs+1, count, takeOver
	t.timed = t.watched.Load()
	j.prepare(0)
	t.lead(0, 0)
	if t.timed {
		t.addOverlap()
	}
	failure := t.failure.Load()
	if failure != nil {
		t.failure.Store(nil)
		panic(*failure)
	}
}

// lead does a member's part and sees to those below it, on the goroutine of the member me.
func (t *Team) lead(id, me int) {
	first, end := fanOut*id+1, min(fanOut*(id+1)+1, t.count)
	for i := first; i < end; i++ {
		t.job.prepare(i)
		t.members[i].leader = me
		t.members[i].state.Swap(offered)
		t.members[i].wake()
	}
	t.runMember(id, me)
	for i := first; t.takeOver && i < end; i++ {
		state := &t.members[i].state
		if state.Load() == offered && state.CompareAndSwap(offered, idle) {
			t.lead(i, me)
		}
	}
	for i := first; i < end; i++ {
		t.members[me].await(t.count <= t.cpus, func() bool { return t.members[i].state.Load() == idle })
	}
}

func (t *Team) work(id int) {
	if t.places != nil {
		bindThread(t.places[id]) // never undone: the thread ends with this goroutine
	}
	me := &t.members[id]
	for jobs := 0; ; jobs++ {
		me.await(id < t.cpus, func() bool { return me.state.Load() != idle })
		if jobs%jobsPerLook == 0 {
			t.keepApart(id)
		}
		if me.state.CompareAndSwap(offered, running) {
			leader := me.leader
			t.lead(id, id)
			me.state.Swap(idle)
			t.members[leader].wake()
		} else if me.state.Load() == dismissed {
			return
		}
	}
}

// runMember keeps the first panic, with its stack, for fork to raise on the caller.
func (t *Team) runMember(id, me int) {
	defer machine.HoldSignals().Release()
	if t.timed {
		t.members[me].work.begin(t.jobs)
		defer t.members[me].work.end()
	}
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		cause, ok := value.(error)
		if !ok {
			cause = fmt.Errorf("%v", value)
		}
		failure := fmt.Errorf("parallel: panic in thread %d: %w\n%s", id, cause, debug.Stack())
		t.failure.CompareAndSwap(nil, &failure)
		t.job.abort()
	}()
	t.job.run(id)
}
