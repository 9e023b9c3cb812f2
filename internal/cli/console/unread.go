package console

import (
	"io"
	"os"
)

// HasUnreadData reports whether bytes wait in a file or a pipe. It neither waits for any nor takes any, since they may
// be another reader's, as in a shell's loop.
func HasUnreadData(file *os.File) bool {
	info, err := file.Stat()
	switch {
	case err != nil:
		return false
	case info.Mode().IsRegular():
		position, err := file.Seek(0, io.SeekCurrent)
		return err == nil && position < info.Size()
	case info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0:
		return bytesInPipe(file) > 0
	}
	return false
}
