package console

import (
	"os"

	"golang.org/x/sys/unix"
)

func bytesInPipe(pipe *os.File) int64 {
	waiting, _ := unix.IoctlGetUint32(int(pipe.Fd()), unix.TIOCINQ) // 0 on failure
	return int64(waiting)
}
