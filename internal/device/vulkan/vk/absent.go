//go:build !gpu

package vk

import "errors"

// Built says whether this build can reach a loader.
const Built = false

func openLibrary(string) (uintptr, error) { return 0, errors.ErrUnsupported }

func findSymbol(uintptr, string) (uintptr, error) { return 0, errors.ErrUnsupported }

func call(uintptr, ...uintptr) Result { panic("Vulkan was called without a loader") }
