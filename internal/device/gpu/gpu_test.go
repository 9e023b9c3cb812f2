//go:build gpu

package gpu

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/infer/infer/internal/device/cpu"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/vulkan/vktest"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/parallel"
	"github.com/infer/infer/tensor"
)

func TestMain(m *testing.M) { vktest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, precision kernels.Precision) *Device {
	team := must(parallel.NewTeam(parallel.Config{Threads: 2}))
	t.Cleanup(team.Close)
	device := must(Open(0, must(cpu.New(kernels.Config{Precision: precision, Team: team}, tensor.F32, false))))
	t.Cleanup(device.Close)
	return device
}

func pass(t *testing.T, device nn.Device, record func() error) {
	t.Helper()
	err := device.Pass(t.Context(), record)
	if err != nil {
		t.Fatal(err)
	}
}

func normals(random *rand.Rand, rows, cols int, deviation float64) tensor.Matrix {
	m := tensor.NewMatrix(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(deviation * random.NormFloat64())
	}
	return m
}

func stored(m tensor.Matrix, dtype tensor.DType) nn.Stored {
	return nn.Stored{Weight: tensor.Tensor{DType: dtype, Shape: []int{m.Rows, m.Cols}, Data: bytes.NewReader(dtype.Append(nil, m.Data))}}
}

func dot(x, y []float32) (sum float64) {
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return sum
}

func checkNear(t *testing.T, got tensor.Matrix, tolerance float64, want func(row, col int) float64) {
	t.Helper()
	for row := range got.Rows {
		for col, value := range got.Row(row) {
			if !(math.Abs(float64(value)-want(row, col)) <= tolerance) {
				t.Fatalf("row %d, column %d is %v, want %v", row, col, value, want(row, col))
			}
		}
	}
}
