package editor

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapeCodes asks a classic console to obey them. A legacy one cannot, and would print them.
func enableEscapeCodes(terminal *os.File) (restore func(), ok bool) {
	handle := windows.Handle(terminal.Fd())
	var mode uint32
	err := windows.GetConsoleMode(handle, &mode)
	if err == nil {
		err = windows.SetConsoleMode(handle, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	}
	return func() { _ = windows.SetConsoleMode(handle, mode) }, err == nil
}
