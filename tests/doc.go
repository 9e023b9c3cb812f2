// Package tests holds the public API to references and to its own promises. Without build tags it runs the tiny
// checkpoints of testdata; the tag models adds real models, and gpu adds the GPU. See docs/contributing.md.
package tests
