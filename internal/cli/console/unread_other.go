//go:build !linux && !windows

package console

import "os"

// On macOS and the BSDs, a pipe's size is what waits in it.
func bytesInPipe(pipe *os.File) int64 {
	info, err := pipe.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}
