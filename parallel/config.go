package parallel

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// maxThreads is the largest team.
const maxThreads = 1024

// Config describes a team. The zero value has unbound threads, under the Auto schedule.
type Config struct {
	// Threads is the team's size; 0 means one for each fast core that affinity, the cgroup quota and GOMAXPROCS allow.
	Threads  int
	Schedule Schedule
	Bind     Bind
}

// ParseConfig reads settings in OpenMP's syntax. Those that are 0 or empty come from OMP_NUM_THREADS, OMP_SCHEDULE
// and OMP_PROC_BIND.
func ParseConfig(threads int, schedule, bind string) (c Config, err error) {
	c.Threads = threads
	if text := os.Getenv("OMP_NUM_THREADS"); threads == 0 && normalize(text) != "" {
		// A list gives a count for each level of nesting, and only the outermost is parallel here.
		first, _, _ := strings.Cut(text, ",")
		c.Threads, err = strconv.Atoi(normalize(first))
		if err != nil || c.Threads < 1 || c.Threads > maxThreads {
			return c, fmt.Errorf("OMP_NUM_THREADS is %q: set it to a count from 1 to %d", text, maxThreads)
		}
	}
	c.Schedule, err = setting(schedule, "OMP_SCHEDULE", parseSchedule)
	if err != nil {
		return c, err
	}
	c.Bind, err = setting(bind, "OMP_PROC_BIND", parseBind)
	return c, err
}

func setting[T Schedule | Bind](given, variable string, parse func(string) (T, error)) (value T, err error) {
	if given != "" {
		return parse(given)
	}
	if text := os.Getenv(variable); normalize(text) != "" {
		value, err = parse(text)
		if err != nil {
			err = fmt.Errorf("%s: %w", variable, err)
		}
	}
	return value, err
}

func normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// Schedule says how a loop's iterations are shared out.
type Schedule struct {
	Kind Kind
	// Chunk is the size of a chunk under Static and Dynamic, and the least size under Guided and Auto.
	Chunk int
}

// Kind is a way to share out iterations.
type Kind int

const (
	// Auto gives each thread an equal run of iterations; one that ends early takes from the end of another's.
	Auto Kind = iota
	// Static deals chunks to the threads in turn, or, with no chunk size, one equal run to each.
	Static
	// Dynamic hands the next chunk to whichever thread is free.
	Dynamic
	// Guided is Dynamic with chunks that shrink in proportion to the iterations left.
	Guided
)

var kindNames = []string{Auto: "auto", Static: "static", Dynamic: "dynamic", Guided: "guided"}

// parseSchedule reads OMP_SCHEDULE's syntax, [modifier:]kind[,chunk].
func parseSchedule(text string) (Schedule, error) {
	rest := normalize(text)
	if modifier, after, found := strings.Cut(rest, ":"); found {
		modifier = normalize(modifier)
		if modifier == "monotonic" || modifier == "nonmonotonic" {
			rest = after
		}
	}
	name, chunk, hasChunk := strings.Cut(rest, ",")
	schedule := Schedule{Kind: Kind(slices.Index(kindNames, normalize(name)))}
	if schedule.Kind < 0 {
		return Schedule{}, fmt.Errorf("unknown schedule %q: use static, dynamic, guided or auto, as in dynamic,4", text)
	}
	if hasChunk {
		var err error
		schedule.Chunk, err = strconv.Atoi(normalize(chunk))
		if err != nil || schedule.Chunk < 1 {
			return Schedule{}, fmt.Errorf("schedule %q: the chunk must be a count of 1 or more, as in dynamic,4", text)
		}
	}
	return schedule, nil
}
