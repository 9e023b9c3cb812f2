//go:build !linux

package machine

import "errors"

// RequestAMX fails: the tiles have run only under Linux.
func RequestAMX() error { return errors.New("it is used only under Linux") }
