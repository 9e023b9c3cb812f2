package bench

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/device/cpu"
	"github.com/infer/infer/internal/device/gpu"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/parallel"
	"github.com/infer/infer/tensor"
)

// openGPU opens a device for work that is not a model's.
func openGPU(number int, team *parallel.Team, precision kernels.Precision) (*gpu.Device, error) {
	host, err := cpu.New(kernels.Config{Precision: precision, Team: team}, tensor.F32, false)
	if err != nil {
		return nil, err
	}
	return gpu.Open(number, host)
}

func newGPULimits(who contender, brief bool) (*limits, error) {
	team, err := parallel.NewTeam(parallel.Config{Threads: 1})
	if err != nil {
		return nil, err
	}
	device, err := openGPU(who.Device, team, kernels.Exact)
	if err != nil {
		team.Close()
		return nil, err
	}
	row := who.row()
	row.Precision = ""
	l := &limits{compute: row, memory: row, close: func() {
		device.Close()
		team.Close()
	}}
	available, known := device.AvailableMemory()
	arithmetic, arithmeticErr := device.NewArithmeticProbe()
	bandwidth, bandwidthErr := device.NewBandwidthProbe(readSize(brief, available, known))
	err = cmp.Or(arithmeticErr, bandwidthErr)
	if err != nil {
		l.close()
		return nil, err
	}
	l.compute.Flops, l.memory.Bytes = float64(arithmetic.Flops), float64(bandwidth.Bytes)
	for row, work := range map[*Row]*gpu.Probe{&l.compute: arithmetic, &l.memory: bandwidth} {
		l.probes = append(l.probes, probe{row, func(atLeast time.Duration) (Sample, error) { return measure(atLeast, work.Run) }})
	}
	return l, nil
}

// gpuOperator runs an operator's products on operands that are on the device already, with the right-hand sides packed.
type gpuOperator struct {
	*operator
	device *gpu.Device
	layers []gpuProduct
}

type gpuProduct struct {
	nn.Linear
	out, a nn.Rows
}

func newGPUOperator(options infer.Options, shape productShape) (workload, error) {
	options.Kernel = ompKernel
	host, err := newOperator(options, shape)
	if err != nil {
		return nil, err
	}
	device, err := openGPU(options.Device, host.team, host.backend.Precision())
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	o, memory := &gpuOperator{operator: host, device: device}, device.NewMemory()
	for _, p := range host.products {
		layer, layerErr := memory.NewLinear(nn.LinearSpec{Parts: []nn.Stored{{Weight: transposed(p.B)}}})
		a, aErr := memory.Upload(p.A)
		out, outErr := memory.NewRows(p.Out.Rows, p.Out.Cols)
		err = cmp.Or(layerErr, aErr, outErr)
		if err != nil {
			return nil, errors.Join(err, o.Close())
		}
		o.layers = append(o.layers, gpuProduct{layer, out, a})
	}
	return o, nil
}

func (o *gpuOperator) run(ctx context.Context) error {
	start := now()
	err := o.device.Pass(ctx, func() error {
		for _, p := range o.layers {
			p.Apply(p.out, p.a)
		}
		return nil
	})
	o.elapsed, o.hasRun = now().Sub(start), true
	return err
}

func (o *gpuOperator) estimate() time.Duration {
	return o.device.Estimate(int64(o.shape.flops()/2), 1, 0)
}

// fetch brings the results to the host.
func (o *gpuOperator) fetch(ctx context.Context) error {
	return o.device.Pass(ctx, func() (err error) {
		for i, p := range o.layers {
			err = p.out.Read(o.products[i].Out) // after one error, all have it
		}
		return err
	})
}

func (o *gpuOperator) Close() error {
	o.device.Close()
	return o.operator.Close()
}
