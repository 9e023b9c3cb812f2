// Package vk calls Vulkan's loader without cgo. That makes a binary dynamic, so only a build with the tag gpu can.
package vk

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"
)

// Result is what most commands return: 0 for success, and a negative number for an error.
type Result int32

// LoaderVariable names the environment variable that can give the loader's path.
const LoaderVariable = "INFER_VULKAN_LOADER"

// Load fills Addresses, once, from the first loader that opens.
var Load = sync.OnceValue(func() (firstErr error) {
	for _, name := range loaderNames(runtime.GOOS) {
		library, err := openLibrary(name)
		if err == nil {
			return findCommands(library, name)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
})

func findCommands(library uintptr, loader string) (err error) {
	for name, address := range symbols() {
		*address, err = findSymbol(library, name)
		if err != nil {
			return fmt.Errorf("%s is not a loader of Vulkan 1.1 or later", loader)
		}
	}
	return nil
}

func loaderNames(system string) []string {
	path := os.Getenv(LoaderVariable)
	switch {
	case path != "":
		return []string{path}
	case system == "windows":
		return []string{"vulkan-1.dll"}
	case system != "darwin":
		return []string{"libvulkan.so.1"}
	}
	// macOS does not look where Homebrew or Vulkan's SDK installs.
	const name = "libvulkan.1.dylib"
	names := []string{name}
	for _, prefix := range []string{os.Getenv("HOMEBREW_PREFIX"), "/opt/homebrew", "/usr/local"} {
		if prefix != "" {
			names = append(names, prefix+"/lib/"+name)
		}
	}
	return names
}

// escape is never written, but the compiler cannot know that.
var escape struct {
	happens bool
	to      unsafe.Pointer
}

// onHeap keeps what C is to read off the goroutine's stack, which can move.
func onHeap(p unsafe.Pointer) uintptr {
	if escape.happens {
		escape.to = p
	}
	return uintptr(p)
}
