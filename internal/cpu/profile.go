package cpu

import (
	"slices"
	"time"
)

// Operation is the total cost of one kind of step.
type Operation struct {
	Name         string
	Calls        int
	Time         time.Duration
	Flops, Bytes int64
}

type profile struct {
	on         bool
	epoch      time.Time
	last       time.Duration
	operations []Operation
}

func (p *profile) start() {
	if p.on {
		p.epoch, p.last = time.Now(), 0
	}
}

// record charges an operation with all the time since the one before, so that the shares add up to the pass.
func (p *profile) record(name string, flops, bytes int) {
	if !p.on {
		return
	}
	i := slices.IndexFunc(p.operations, func(op Operation) bool { return op.Name == name })
	if i < 0 {
		i, p.operations = len(p.operations), append(p.operations, Operation{Name: name})
	}
	op, now := &p.operations[i], time.Since(p.epoch)
	op.Calls, op.Time, op.Flops, op.Bytes = op.Calls+1, op.Time+now-p.last, op.Flops+int64(flops), op.Bytes+int64(bytes)
	p.last = now
}

// TakeProfile returns the operations since the last call, in the order of their first use.
func (d *Device) TakeProfile() []Operation {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	operations := d.profile.operations
	d.profile.operations = nil
	return operations
}
