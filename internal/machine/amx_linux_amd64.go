package machine

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// RequestAMX has Linux keep AMX's registers for all the process's threads.
func RequestAMX() error {
	const requestPermission, tileData = 0x1023, 18
	_, _, errno := unix.RawSyscall(unix.SYS_ARCH_PRCTL, requestPermission, tileData, 0)
	switch errno {
	case 0:
		return nil
	case unix.ENOSPC:
		return fmt.Errorf("a thread's signal stack is too small for its registers: %w", errno)
	}
	return fmt.Errorf("the system does not grant it, as Linux does from 5.16 on: %w", errno)
}
