package machine

// coreLevel is one of macOS's kinds of core. It lists them from the fastest.
type coreLevel struct {
	name           string
	cores, threads int
}

// fastLevels counts all but the efficiency cores, since an M5 Pro has "Super" and "Performance" ones and no others.
// Where levels have no names, only the first is known to be fast.
func fastLevels(levels []coreLevel) (cores, threads int) {
	for i, level := range levels {
		if i > 0 && (level.name == "Efficiency" || level.name == "") {
			break
		}
		cores, threads = cores+level.cores, threads+level.threads
	}
	return cores, threads
}
