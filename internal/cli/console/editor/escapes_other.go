//go:build !windows

package editor

import "os"

// enableEscapeCodes has nothing to turn on here: a terminal obeys them unless it says that it is dumb.
func enableEscapeCodes(*os.File) (restore func(), ok bool) {
	return func() {}, os.Getenv("TERM") != "dumb"
}
