package ukernel

import "encoding/binary"

func cpuid(leaf uint32) (b, c, d uint32)

// identifyCPU gives the maker, and the size of a core's second-level cache.
func identifyCPU() (maker string, cacheBytes int) {
	const makerLeaf, cacheLeaf = 0, 0x80000006
	b, c, d := cpuid(makerLeaf)
	name, _ := binary.Append(nil, binary.LittleEndian, []uint32{b, d, c})
	_, cache, _ := cpuid(cacheLeaf)
	return string(name), int(cache>>16) << 10
}
