package main

import (
	"os"
	"path"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/machine"
)

// downloadReporter announces each file of weights or of some size, then follows it: with a bar on a terminal, and
// elsewhere with a line now and then.
func downloadReporter() func(infer.Download) {
	const smallFile = 1 << 20
	var (
		file     string
		bar      *progressbar.ProgressBar
		lastLine time.Time
	)
	return func(d infer.Download) {
		if d.Total < smallFile && path.Ext(d.File) != ".safetensors" && path.Ext(d.File) != ".gguf" {
			return
		}
		if d.File != file {
			file, lastLine = d.File, time.Now()
			console.Notef("Downloading %s of %s (%s) to %s", d.File, d.Model, machine.FormatBytes(d.Total), d.Destination)
			if console.IsTerminal(os.Stderr) {
				bar = progressbar.DefaultBytes(d.Total)
			}
		}
		if bar != nil {
			_ = bar.Set64(d.Done) // a bar that cannot be drawn must not stop a download
		} else if time.Since(lastLine) > console.Patience {
			lastLine = time.Now()
			console.Notef("%s: %s of %s", d.File, machine.FormatBytes(d.Done), machine.FormatBytes(d.Total))
		}
	}
}
