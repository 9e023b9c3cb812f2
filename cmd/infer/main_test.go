package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/internal/device/vulkan"
	"github.com/infer/infer/internal/load/hub/hubtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"infer": main, "infer-with-wrong-tiles": mainWithWrongTiles})
}

// mainWithWrongTiles is the program with portable micro-kernels that leave out the last step of every sum.
func mainWithWrongTiles() {
	for _, format := range []ukernel.Format{ukernel.F32, ukernel.BF16} {
		tiles := ukernel.Generic.Entry(format).Tiles
		for i, right := range tiles {
			tiles[i] = func(t *ukernel.Tile) {
				short := *t
				short.Depth = max(t.Depth-1, 1)
				right(&short)
			}
		}
	}
	main()
}

// In the scripts, $DATA is the repository's test data, and a local hub has the models tiny/llama, tiny/base and tiny/gguf.
func TestScripts(t *testing.T) {
	data, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	hub := hubtest.New(t)
	hub.Add("tiny/llama", filepath.Join(data, "decoders", "tinyllama"))
	hub.Add("tiny/base", filepath.Join(data, "decoders", "llama-linear"))
	hub.Add("tiny/gguf", filepath.Join(data, "gguf"))
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, hub.Env()...)
			env.Setenv("HF_HOME", filepath.Join(env.WorkDir, "hf"))
			env.Setenv("DATA", data)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			for _, variable := range os.Environ() {
				if strings.HasPrefix(variable, "VK_") || strings.HasPrefix(variable, "INFER_VULKAN_") || strings.HasPrefix(variable, "LD_") {
					env.Vars = append(env.Vars, variable)
				}
			}
			return nil
		},
		Condition: meetsCondition,
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "unescape": unescapeFile},
	})
}

// meetsCondition knows [gpu], for a build with that tag, and [software], for a first GPU that is none.
func meetsCondition(condition string) (bool, error) {
	switch condition {
	case "gpu":
		return vulkan.Built, nil
	case "software":
		gpus, err := infer.DetectGPUs()
		return err == nil && gpus[0].IsSoftware(), err
	}
	return false, errors.ErrUnsupported
}

// expectStatus is `status N command...`, which runs a command that must exit with N.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// unescapeFile is `unescape file text`, which writes a file with Go's escapes in text expanded.
func unescapeFile(ts *testscript.TestScript, _ bool, args []string) {
	content, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(content), 0o644))
}

func TestEveryCommandHasAnExample(t *testing.T) {
	root := newRootCommand()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}
