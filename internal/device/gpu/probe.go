package gpu

import (
	"github.com/infer/infer/internal/device/gpu/shaders"
	"github.com/infer/infer/internal/device/vulkan"
)

// probeQuads is how many a thread of a probe works on at once.
const probeQuads = 8

// Probe is work that nothing but one of the device's limits holds back.
type Probe struct {
	// Flops or Bytes is the work of a run.
	Flops, Bytes int

	device     *Device
	dispatches []dispatch
	rounds     int
}

// NewArithmeticProbe is multiply-adds in registers, for a fraction of a submission's time.
func (d *Device) NewArithmeticProbe() (*Probe, error) {
	const rounds, flopsOfThread = 1024, 1024 * probeQuads * 4 * 2
	groups := min(divideUp(d.submissionFlops/4, flopsOfThread*d.groupSize), vulkan.MaxGroups)
	p := &Probe{device: d, rounds: rounds, Flops: groups * d.groupSize * flopsOfThread}
	return p, d.prepare(func() error {
		p.add(d.results.View, false, groups)
		return nil
	})
}

// NewBandwidthProbe reads so many bytes, which it keeps until the device is closed.
func (d *Device) NewBandwidthProbe(bytes int) (*Probe, error) {
	const rounds = 4
	p := &Probe{device: d, rounds: rounds}
	groupBytes := rounds * probeQuads * pieceBytes * d.groupSize
	groups := divideUp(min(bytes, d.partBytes), groupBytes)
	return p, d.prepare(func() error {
		for ; p.Bytes < bytes; p.Bytes += groups * groupBytes {
			buffer, err := d.vulkan.NewBuffer(groups * groupBytes)
			if err != nil {
				return err
			}
			d.vulkan.Clear(buffer.View)
			p.add(buffer.View, true, groups)
		}
		return nil
	})
}

func (p *Probe) add(in vulkan.View, reads bool, groups int) {
	d := p.device
	pipeline := d.compile(shaders.Probe, d.groupSize, boolWord(reads), probeQuads)
	out := matrix{view: d.results.View, rows: 1, cols: 1}
	p.dispatches = append(p.dispatches, dispatch{pipeline: pipeline, out: out, in: matrix{view: in}, groups: [2]int{groups, 1}})
}

// Run does the work once.
func (p *Probe) Run() error {
	return p.device.prepare(func() error {
		for _, d := range p.dispatches {
			p.device.run(d, p.rounds, floatWord(0.5))
		}
		return nil
	})
}
