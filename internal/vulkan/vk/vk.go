// Package vk calls Vulkan's loader without cgo. That makes a binary dynamic, so only a build with the tag gpu can.
package vk

import (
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

// Load fills Addresses, once.
var Load = sync.OnceValue(func() error {
	library, err := openLibrary(loaderName())
	if err != nil {
		return err
	}
	for name, address := range symbols() {
		*address, err = findSymbol(library, name)
		if err != nil {
			return fmt.Errorf("%s is not a loader of Vulkan 1.1 or later", loaderName())
		}
	}
	return nil
})

func loaderName() string {
	path := os.Getenv(LoaderVariable)
	switch {
	case path != "":
		return path
	case runtime.GOOS == "windows":
		return "vulkan-1.dll"
	case runtime.GOOS == "darwin":
		return "libvulkan.1.dylib"
	}
	return "libvulkan.so.1"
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
