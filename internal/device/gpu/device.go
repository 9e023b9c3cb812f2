// Package gpu is the device that computes through Vulkan. Weights, activations and the KV cache lie on it, and a pass
// records dispatches of the shaders, which run when a result is read. Start at [Device.Pass].
package gpu

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/infer/infer/internal/device/cpu"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/vulkan"
	"github.com/infer/infer/internal/machine"
)

// transferBytes is the most that goes to or from the host at once.
const transferBytes = 32 << 20

// Device is an nn.Device.
type Device struct {
	vulkan.Adapter
	shapes
	// host packs the weights, at its precision, and keeps the profile.
	host *cpu.Device

	turn   chan struct{} // holds a value during a pass, to which the rest belongs
	vulkan *vulkan.Device
	// staging lies with the host. results has what a layer gives for the host, until it is copied there.
	staging, results *vulkan.Buffer
	// ended is why the device can no longer be used.
	ended atomic.Pointer[error]

	passes int
	ctx    context.Context
	err    error
	// unsubmitted is the arithmetic that has been recorded.
	unsubmitted int
	profile     profile
}

// Open opens the device with a number in the list of adapters.
func Open(number int, host *cpu.Device) (*Device, error) {
	if !vulkan.Built {
		return nil, vulkan.ErrNotBuilt
	}
	opened, err := vulkan.Open(number)
	if err != nil {
		return nil, err
	}
	d := &Device{Adapter: opened.Adapter, shapes: shapesFor(opened.Adapter), host: host, turn: make(chan struct{}, 1), vulkan: opened}
	d.staging, err = opened.NewHostBuffer(transferBytes)
	if err == nil {
		d.results, err = opened.NewBuffer(transferBytes)
	}
	if err != nil {
		opened.Close()
		return nil, err
	}
	return d, nil
}

// Close waits for the running pass, and frees everything on the device.
func (d *Device) Close() {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	if !errors.Is(d.Err(), nn.ErrClosed) {
		d.ended.Store(&nn.ErrClosed)
		d.vulkan.Close()
	}
}

// Err is nil for as long as the device can be used.
func (d *Device) Err() error {
	ended := d.ended.Load()
	if ended == nil {
		return nil
	}
	return *ended
}

// Unused is the part of the device's heaps that we have not taken.
func (d *Device) Unused() int64 { return d.vulkan.Available() }

// AvailableMemory is the room for more weights and caches.
func (d *Device) AvailableMemory() (bytes int64, known bool) {
	ofHost, known := machine.AvailableMemory()
	if known && d.Kind != vulkan.Discrete { // the others' memory is the host's
		return min(d.Unused(), ofHost), true
	}
	return d.Unused(), true
}

// Pass runs a forward pass, unless ctx ends while it waits for others.
func (d *Device) Pass(ctx context.Context, record func() error) error {
	return d.inTurn(ctx, d.host.Profiled(), record)
}

// prepare is a pass for loading and the like, which may call Vulkan without asking whether it has stopped.
func (d *Device) prepare(work func() error) error { return d.prepareUnless(context.Background(), work) }

func (d *Device) prepareUnless(ctx context.Context, work func() error) error {
	return d.inTurn(ctx, false, func() error {
		if d.stopped() {
			return d.err
		}
		return work()
	})
}

func (d *Device) inTurn(ctx context.Context, profiled bool, record func() error) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	d.ctx, d.err, d.unsubmitted = ctx, nil, 0
	d.passes++
	d.profile.start(profiled)
	err := record()
	if err == nil && d.vulkan.Recording() {
		d.submit()
	}
	d.vulkan.Discard()
	d.profile.finish(d.host)
	d.ctx = nil
	return cmp.Or(d.err, err)
}

// stopped says that the pass has failed or is no longer wanted.
func (d *Device) stopped() bool {
	if d.err == nil {
		d.err = cmp.Or(d.Err(), d.ctx.Err())
	}
	return d.err != nil
}

// submit runs what has been recorded, and reports whether all is well.
func (d *Device) submit() bool {
	if d.stopped() {
		return false
	}
	d.err, d.unsubmitted = d.vulkan.Submit(), 0
	if errors.Is(d.err, vulkan.ErrLost) {
		d.ended.Store(&vulkan.ErrLost)
	}
	if d.err == nil {
		d.profile.collect(d.vulkan, d.host)
	}
	return d.err == nil
}

// download waits for what a view holds, and returns nil if the pass has stopped. The bytes last until the next transfer.
func (d *Device) download(src vulkan.View) []byte {
	if d.stopped() {
		return nil
	}
	d.vulkan.Copy(d.staging.View, src)
	if !d.submit() {
		return nil
	}
	return d.staging.Mapped[:src.Size()]
}

// upload fills a view, in pieces that are whole units. The host writes each at its offset in the view.
func (d *Device) upload(dst vulkan.View, unit int, write func(piece []byte, offset int) error) error {
	step := transferBytes / unit * unit
	for offset := 0; offset < dst.Size(); offset += step {
		size := min(step, dst.Size()-offset)
		err := write(d.staging.Mapped[:size], offset)
		if err != nil {
			return err
		}
		d.vulkan.Copy(dst.Slice(offset, offset+size), d.staging.Slice(0, size))
		if !d.submit() {
			break
		}
	}
	return d.err
}
