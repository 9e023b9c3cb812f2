package gpu

import (
	"time"

	"github.com/infer/infer/internal/device/cpu"
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/vulkan"
)

// profile times a pass's operations by the device's clock. The rest of its time is the host's: recording, submitting
// and copying.
type profile struct {
	on      bool
	phase   kv.Phase
	started time.Time
	// stamped lists the operations of the submission in progress, each of which lies between two of its stamps.
	stamped     []cost
	stamping    bool
	submissions int
	onDevice    time.Duration
}

func (p *profile) start(on bool) {
	*p = profile{on: on, started: time.Now(), stamped: p.stamped[:0]}
}

// SetPhase says what the pass in progress is for.
func (d *Device) SetPhase(phase kv.Phase) { d.profile.phase = phase }

func (p *profile) isFull() bool { return len(p.stamped) == vulkan.MaxTimestamps-1 }

func (p *profile) before(device *vulkan.Device) {
	if p.on && !p.stamping {
		p.stamping = true
		device.Stamp()
	}
}

func (p *profile) after(device *vulkan.Device, c cost) {
	if p.on && c.operation != "" {
		p.stamped = append(p.stamped, c)
		device.Stamp()
	}
}

// collect follows a submission.
func (p *profile) collect(device *vulkan.Device, host *cpu.Device) {
	for i, c := range p.stamped {
		host.Charge(cpu.Operation{
			Phase: p.phase.String(), Name: c.operation, Calls: 1, Time: device.Lap(i), Flops: int64(c.flops), Bytes: int64(c.bytes),
		})
		p.onDevice += device.Lap(i)
	}
	p.stamped, p.stamping = p.stamped[:0], false
	p.submissions++
}

func (p *profile) finish(host *cpu.Device) {
	if p.on && p.submissions > 0 {
		host.Charge(cpu.Operation{Phase: p.phase.String(), Name: "submission", Calls: p.submissions, Time: max(time.Since(p.started)-p.onDevice, 0)})
	}
}
