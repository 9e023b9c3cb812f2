package infer

import (
	"github.com/infer/infer/internal/device/budget"
	"github.com/infer/infer/internal/device/gpu"
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/machine"
)

// The insides that this folder's tests need. Tests that need none are in tests/.

func (e *Engine) Budget() *budget.Budget  { return e.budget }
func (e *Engine) Device() nn.Device       { return e.device() }
func (e *Engine) GPUDevice() *gpu.Device  { return e.gpu }
func (e *Engine) Readings() machine.Turns { return e.readings }

func (m *Model) CacheLayout() kv.Layout    { return m.cacheLayout() }
func (m *Model) Engine() *Engine           { return m.engine }
func (m *Model) LoopModel() *loop.Model    { return m.writer.Model }
func (m *Model) Network() *network.Network { return m.network }
func (m *Model) ResidentBytes() int64      { return m.residentBytes() }
