//go:build gpu

package ukernel

import (
	"testing"

	"github.com/infer/infer/internal/device/gpu/shaders"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan"
)

func init() { evaluators["gpu"] = evaluateOnGPU }

func evaluateOnGPU(t *testing.T, place int, dst, x []float32) {
	const groupSize = 128
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	device, err := vulkan.Open(0)
	check(err)
	defer device.Close()
	pipeline, err := device.Pipeline(shaders.Bounded, groupSize, place)
	check(err)
	in, err := device.NewHostBuffer(4 * len(x))
	check(err)
	out, err := device.NewHostBuffer(4 * len(x))
	check(err)

	copy(offheap.AsFloat32s(in.Mapped), x)
	device.Dispatch(pipeline, vulkan.Views{out.View, in.View}, [2]int{len(x)/groupSize + 1, 1}, [vulkan.MaxArguments]uint32{uint32(len(x))})
	device.Copy(in.View, out.View) // only a transfer's results are shown to the host
	check(device.Submit())
	copy(dst, offheap.AsFloat32s(in.Mapped))
}
