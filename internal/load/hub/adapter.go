package hub

import (
	"context"
	"errors"
	"fmt"

	"github.com/infer/infer/internal/load/hub/layout"
)

// refuseAdapter finds an adapter beside the weights. transformers applies it, so the weights alone are another model.
func (m *Model) refuseAdapter(ctx context.Context) error {
	for _, name := range m.allInBody("adapter_model.safetensors", "adapter_config.json") {
		_, err := m.find(ctx, name)
		switch {
		case err == nil, m.canSkip(err) && m.repo.cache.knowsPresent(m.repo.commit, name):
			return fmt.Errorf("%q has an adapter (%s) beside its weights, and adapters are not supported: %s; "+
				"or, to run the base model, use a folder without the adapter's files", m.Name, name, layout.AdapterAdvice)
		case !errors.Is(err, errAbsent) && !m.canSkip(err):
			return err
		}
	}
	return nil
}
