package console

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

func bytesInPipe(pipe *os.File) int64 {
	var waiting uint32 // stays 0 on failure
	_, _, _ = peekNamedPipe.Call(pipe.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0)
	return int64(waiting)
}
