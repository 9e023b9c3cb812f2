package hub

import (
	"errors"
	"fmt"
)

// ErrPartlyCached marks the refusal to guess at a file that a partly cached model may have on the hub.
var ErrPartlyCached = errors.New("the model is cached only in part")

// Unsure is an error for the first of these files that could not be had, and is not known to be absent.
func (m *Model) Unsure(names ...string) error {
	for _, name := range names {
		cause := m.skipped[name]
		if cause != nil {
			return fmt.Errorf("%w: its results depend on whether %s has the file %s (%s). Run `infer pull` on it once while online, "+
				"or name the folder %s to use just the files that are there", ErrPartlyCached, m.Name, name, cause.Error(), m.Dir)
		}
	}
	return nil
}

// canSkip says that a file is out of reach, and that the model may yet run from the cache.
func (m *Model) canSkip(err error) bool {
	return isUnavailable(err) && m.repo.fromCache
}

func (m *Model) skip(name string, failure error) {
	if m.skipped == nil {
		m.skipped = map[string]error{}
	}
	m.skipped[name], _ = errors.AsType[unavailableError](failure)
}
