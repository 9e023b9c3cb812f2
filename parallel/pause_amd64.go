package parallel

// pause yields the core's execution units to its other hardware thread.
func pause()
