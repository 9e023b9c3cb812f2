package jinja

import (
	"strings"
	"testing"
	"time"
)

// Package chat's tests hold whole templates to Python.

func TestRenderingStopsAtItsDeadline(t *testing.T) {
	err := func() (err error) {
		defer catch(&err)
		(&run{deadline: time.Now().Add(-time.Second)}).spend(1 << 20)
		return nil
	}()
	if err == nil || !strings.Contains(err.Error(), "10s") {
		t.Errorf("got %v", err)
	}
}
