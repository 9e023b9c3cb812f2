//go:build gpu

package vk

import (
	"sync"

	"github.com/ebitengine/purego"
)

// Built says whether this build can reach a loader.
const Built = true

const maxArguments = 10

// argumentLists spare each call the list that purego would allocate.
var argumentLists = sync.Pool{New: func() any { return new([maxArguments]uintptr) }}

func call(function uintptr, arguments ...uintptr) Result {
	list := argumentLists.Get().(*[maxArguments]uintptr)
	defer argumentLists.Put(list)
	count := copy(list[:], arguments)
	result, _, _ := purego.SyscallN(function, list[:count]...)
	return Result(result)
}
