package cpu

import (
	"slices"
	"sync"
	"time"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/parallel"
)

// Operation is the total cost of one kind of step in one phase.
type Operation struct {
	Phase        string
	Name         string
	Calls        int
	Time         time.Duration
	Flops, Bytes int64
	Forks        int
	Alone        time.Duration
}

type profile struct {
	on   bool
	team *parallel.Team

	// These belong to the pass in progress.
	last  moment
	phase kv.Phase

	mu         sync.Mutex
	operations []Operation
}

// moment is a reading of the clock and of the team's counts.
type moment struct {
	time     time.Time
	forks    int
	together time.Duration
}

func (p *profile) now() (m moment) {
	if p.on {
		m.time = time.Now()
		m.forks, m.together = p.team.Usage()
	}
	return m
}

// record charges an operation with all the time since the one before, so that the shares add up to the pass.
func (p *profile) record(name string, flops, bytes int) {
	p.last = p.charge(p.phase, name, p.last, flops, bytes)
}

func (p *profile) charge(phase kv.Phase, name string, since moment, flops, bytes int) (until moment) {
	if !p.on {
		return until
	}
	until = p.now()
	elapsed := until.time.Sub(since.time)
	p.add(Operation{
		Phase: phase.String(), Name: name, Calls: 1, Time: elapsed, Flops: int64(flops), Bytes: int64(bytes),
		Forks: until.forks - since.forks, Alone: max(elapsed-(until.together-since.together), 0),
	})
	return until
}

func (p *profile) add(more Operation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.operations, func(op Operation) bool { return op.Name == more.Name && op.Phase == more.Phase })
	if i < 0 {
		i, p.operations = len(p.operations), append(p.operations, Operation{Phase: more.Phase, Name: more.Name})
	}
	op := &p.operations[i]
	op.Calls, op.Time, op.Flops, op.Bytes = op.Calls+more.Calls, op.Time+more.Time, op.Flops+more.Flops, op.Bytes+more.Bytes
	op.Forks, op.Alone = op.Forks+more.Forks, op.Alone+more.Alone
}

// Profiled says whether the device keeps a profile.
func (d *Device) Profiled() bool { return d.profile.on }

// Charge adds to it the work of another device.
func (d *Device) Charge(op Operation) { d.profile.add(op) }

// SetPhase says what the pass in progress is for.
func (d *Device) SetPhase(phase kv.Phase) { d.profile.phase = phase }

// Work runs a step between passes, and adds it to any profile as a part of decoding.
func (d *Device) Work(name string, step func()) {
	start := d.profile.now()
	step()
	d.profile.charge(kv.Decoding, name, start, 0, 0)
}

// TakeProfile returns the operations since the last call, in the order of their first use.
func (d *Device) TakeProfile() []Operation {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	d.profile.mu.Lock()
	defer d.profile.mu.Unlock()
	operations := d.profile.operations
	d.profile.operations = nil
	return operations
}
